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

# Rare schedules that have found a fault in the choice of a copy, or in the report of a loss.
foreach(seed 100494 101975 103326 209959 215771 309924 314775 322770 441271 486032 553879 582244 604943
             234423773 425275 504463 234458332 298580523 500000488 500019726 847053248 847279680 847292571
             847337037 847359055 847518361 847542457 847569215 847615704 847703937 847767883 847832874
             847895690 472900987 710284574 710348675 710365239 710468639 710487633 710502705 710506480
             710640221 710647063 710707337 710717945 710736511 710738652 328388950 507404592
             863596012 704679396 1598494684)
  add_test(NAME sim_replication_seed_${seed} COMMAND sim run --mode replication ${seed} 1)
  set_tests_properties(sim_replication_seed_${seed} PROPERTIES LABELS sim)
endforeach()
foreach(seed 43446 70365 72769 76728 1004847 1007522 2005739 2025071 2028211 2038260 2062759 2070716 2080985
             2081209 2124856 3037215 3045134 3049050 3068838 3072542 3099242 4068140 4073249 4105815 4107316
             4121764 4143232 4154210 4230810 4233617 5012065 5026035 6029336 6030074 7004593 7076326 7089347
             8016368 8071112 8096132 8046422 8134948 8177789 8183725 9001178
             9019391 9019808 9075192 502047 786093)
  add_test(NAME sim_long_storm_${seed} COMMAND sim run --mode replication ${seed} 1 long_storm)
  set_tests_properties(sim_long_storm_${seed} PROPERTIES LABELS sim)
endforeach()

# The same in cluster mode: a replica that restarts behind a partition, one that has copied a silent node of
# another shard, and one that has missed a handover.
foreach(seed 894161074 893581141 893720065)
  add_test(NAME sim_seed_${seed} COMMAND sim run ${seed} 1)
  set_tests_properties(sim_seed_${seed} PROPERTIES LABELS sim)
endforeach()
