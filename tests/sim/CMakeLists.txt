file(GLOB_RECURSE model CONFIGURE_DEPENDS *.c)
list(FILTER model EXCLUDE REGEX "/main\\.c$")

# The model on the planner as it ships, under whatever sanitizers the build has.
add_library(sim_model STATIC ${model})
target_link_libraries(sim_model PUBLIC policy)
if(SHARDWARDEN_SANITIZE)
  add_executable(sim_sanitized main.c)
  target_link_libraries(sim_sanitized PRIVATE sim_model)
  add_test(NAME sim_sanitized COMMAND sim_sanitized run 20001 100)
  add_test(NAME sim_replication_sanitized COMMAND sim_sanitized run --mode replication 20001 100)
  set_tests_properties(sim_sanitized sim_replication_sanitized PROPERTIES LABELS unit)
  return()
endif()

# The simulator proper has its own copy of the gate, whose invariants can be removed.
add_executable(sim main.c ${model} ${PROJECT_SOURCE_DIR}/policy/planner/gate.c)
target_compile_definitions(sim PRIVATE SHARDWARDEN_REMOVABLE_INVARIANTS)
target_link_libraries(sim PRIVATE policy)

add_test(NAME sim_schedules COMMAND sim run 1 10000)
add_test(NAME sim_scenarios COMMAND sim scenarios 1 300)
add_test(NAME sim_without_guards COMMAND sim unguard 1 1000)
add_test(NAME sim_replication_schedules COMMAND sim run --mode replication 1 5000)
add_test(NAME sim_replication_scenarios COMMAND sim scenarios --mode replication 1 100)
add_test(NAME sim_replication_without_guards COMMAND sim unguard --mode replication 1 1000)
set_tests_properties(sim_schedules sim_scenarios sim_without_guards sim_replication_schedules
                     sim_replication_scenarios sim_replication_without_guards PROPERTIES LABELS sim)

# Rare schedules, each of which needs one part of the choice of a copy, or of the report of a loss.
foreach(seed 100494 101975 103326 209959 215771 309924 314775 322770 441271 486032 553879 582244 604943
             234423773 425275 504463 234458332 298580523 500000488 500019726 847053248 847279680 847292571
             847337037 847359055 847518361 847542457 847569215 847615704 847703937 847767883 847832874
             847895690)
  add_test(NAME sim_replication_seed_${seed} COMMAND sim run --mode replication ${seed} 1)
  set_tests_properties(sim_replication_seed_${seed} PROPERTIES LABELS sim)
endforeach()

# The same in cluster mode: a replica that restarts behind a partition, one that has copied a silent node of
# another shard, and one that has missed a handover.
foreach(seed 894161074 893581141 893720065)
  add_test(NAME sim_seed_${seed} COMMAND sim run ${seed} 1)
  set_tests_properties(sim_seed_${seed} PROPERTIES LABELS sim)
endforeach()
