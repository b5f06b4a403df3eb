# Writes OUTPUT, the definition of BuiltinFiles(), from the JSON files under this folder.
file(GLOB profiles ${CMAKE_CURRENT_LIST_DIR}/*/*.json)
set(rows "")
foreach(profile IN LISTS profiles)
  cmake_path(GET profile STEM LAST_ONLY id)
  cmake_path(GET profile PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  file(READ ${profile} text)
  string(APPEND rows "    {\"${folder}\", \"${id}\", R\"json(${text})json\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"devices/builtin.h\"

std::span<const graphcost::BuiltinFile> graphcost::BuiltinFiles() {
  static constexpr BuiltinFile kFiles[] = {
${rows}  };
  return kFiles;
}
")
