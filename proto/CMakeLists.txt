file(GLOB messages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} graphcost/v1/*.proto)
list(REMOVE_ITEM messages graphcost/v1/service.proto)
graphcost_protos(proto ${CMAKE_CURRENT_SOURCE_DIR} ${messages})
