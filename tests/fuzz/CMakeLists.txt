# Each fuzz_*.c is a target.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(target ${targets})
  get_filename_component(name ${target} NAME_WE)
  add_executable(${name} ${target})
  target_link_libraries(${name} PRIVATE server -fsanitize=fuzzer)
endforeach()
