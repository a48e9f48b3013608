# The program itself, but for admit_review: the linker takes ours, and leaves the library's out.
add_executable(constant_server constant_server.c ${PROJECT_SOURCE_DIR}/server/cli/main.c)
target_link_libraries(constant_server PRIVATE server)

add_executable(planner_pass planner_pass.c)
target_link_libraries(planner_pass PRIVATE policy)
