find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)

add_library(paddock_test_support STATIC support/main.cpp)
target_include_directories(paddock_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(paddock_test_support PUBLIC BOOST_TEST_DYN_LINK)
target_link_libraries(paddock_test_support PUBLIC paddock_base Boost::unit_test_framework)

# paddock_test(NAME FOLDER [USES targets...]): one Boost.Test program, bin/test-NAME, from FOLDER/*_test.cpp.
function(paddock_test name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" USES)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(test-${name} ${sources})
  # Tests are compiled far more often than they are run for long.
  target_compile_options(test-${name} PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_link_libraries(test-${name} PRIVATE paddock_test_support ${arg_USES})
  add_test(NAME ${name} COMMAND test-${name} --report_level=short)
endfunction()

paddock_test(actors actors USES paddock_crypto paddock_guest_proto)

paddock_test(network controller/network USES paddock_egress_proxy)
paddock_test(shield controller/shield USES paddock_shield)

paddock_test(proxmox proxmox USES paddock_proxmox)
target_compile_definitions(test-proxmox PRIVATE PADDOCK_USUAL_PROXMOX_DATA="${CMAKE_SOURCE_DIR}/../shared/data/proxmox")

paddock_test(node node-agent/rules USES paddock_moving paddock_local_driver)
add_executable(swe-bench-parse node-agent/swe_bench_parse.cpp)
target_link_libraries(swe-bench-parse PRIVATE paddock_runners)
paddock_test(conformance node-agent/conformance USES paddock_supervisor paddock_all_drivers)
add_dependencies(test-conformance paddock-guest paddock-inside)
add_test(NAME conformance-as-ordinary-user COMMAND test-conformance --report_level=short)
set_tests_properties(conformance-as-ordinary-user PROPERTIES ENVIRONMENT PADDOCK_TEST_ORDINARY_USER=1)
paddock_test(machine node-agent/machine USES paddock_machine paddock_qemu_driver paddock_proxmox_driver paddock_proxmox)
# These two need a golden image, so pytest and tests/bench/run start them.
add_executable(test-qemu node-agent/qemu/moving_test.cpp node-agent/qemu/qemu_test.cpp)
add_executable(bench-machine bench/machine.cpp)
foreach(program test-qemu bench-machine)
  target_compile_options(${program} PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_link_libraries(${program} PRIVATE paddock_test_support paddock_supervisor paddock_all_drivers)
  add_dependencies(${program} paddock-guest paddock-inside)
endforeach()

paddock_test(box-agent box-agent USES paddock_keeper)
add_dependencies(test-box-agent paddock-box)

paddock_test(relay relay USES paddock_relay_server paddock_supervisor)
target_sources(test-relay PRIVATE relay/stage.cpp)
paddock_test(playback relay/playback USES paddock_relay_playback)
paddock_test(dialects relay/dialects USES paddock_relay_record)

paddock_test(inputs controller/inputs USES paddock_suites paddock_from_git paddock_agents paddock_config)
paddock_test(machines controller/machines USES paddock_images)
paddock_test(boxes controller/boxes USES paddock_boxes)
paddock_test(workspace controller/workspace USES paddock_box_files paddock_workspace)
paddock_test(box-service controller/box_service USES paddock_box_service paddock_node_boxes)
paddock_test(evidence controller/evidence USES paddock_evidence)
paddock_test(daemon controller/daemon USES paddock_cluster)
paddock_test(simulation simulation USES paddock_dispatch paddock_leases paddock_moving paddock_relay_ledger)
target_sources(test-simulation PRIVATE simulation/controller.cpp simulation/network.cpp simulation/node.cpp
                                       simulation/passenger.cpp simulation/relay.cpp simulation/world.cpp)
add_test(NAME simulation-at-scale CONFIGURATIONS Full
         COMMAND test-simulation --report_level=short --run_test=one_controller_schedules_*)
paddock_test(content content USES paddock_consignor paddock_content_store paddock_suites)
# The same faults for a test that links them in, and for a controller that a system test starts with LD_PRELOAD.
add_library(failing-disk SHARED support/failing_disk.cpp)
set_target_properties(failing-disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_compile_options(failing-disk PRIVATE -U_FORTIFY_SOURCE)
paddock_test(upkeep controller/upkeep USES failing-disk paddock_upkeep)
set_target_properties(test-upkeep PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
paddock_test(reports controller/reports USES paddock_reports)
paddock_test(arena controller/arena USES paddock_exports)

paddock_test(tui controller/tui USES paddock_tui)
add_executable(bench-tui bench/tui_frames.cpp)
target_include_directories(bench-tui PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench-tui PRIVATE paddock_tui)

add_executable(bench-empty bench/empty.cpp)
add_executable(bench-bare bench/bare.cpp)

add_executable(bench-relay bench/relay/clients.cpp bench/relay/connection.cpp bench/relay/main.cpp
                           bench/relay/servers.cpp)
target_link_libraries(bench-relay PRIVATE paddock_relay_server)

paddock_test(memory controller/memory USES paddock_memory_index)

add_subdirectory(fuzz)
