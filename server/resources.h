#pragma once

#include "graphcost/v1/service.pb.h"
#include "server/service.h"

// The handlers that list, get and store things. They fail by throwing.
namespace graphcost {

void ListDevices(Service& service, const v1::ListDevicesRequest& request,
                 v1::ListDevicesResponse& reply);
void GetDevice(Service& service, const v1::GetDeviceRequest& request, v1::Device& reply);

void UploadGraph(Service& service, const v1::UploadGraphRequest& request, v1::StoredGraph& reply);
void GetGraph(Service& service, const v1::GetGraphRequest& request, v1::StoredGraph& reply);
void ListModels(Service& service, const v1::ListModelsRequest& request,
                v1::ListModelsResponse& reply);

// The last step of every upload.
void Store(Service& service, const Model& model, bool summary_only, v1::StoredGraph& reply);

}  // namespace graphcost
