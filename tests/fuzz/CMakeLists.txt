# Every target is in bin/fuzz, a quick seeded test. With PADDOCK_LIBFUZZER they are in bin/libfuzzer too.
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
# Two parsers are in programs, and in no library.
add_library(paddock_fuzz_targets OBJECT ${targets} fuzz.cpp mutator.cpp ${CMAKE_SOURCE_DIR}/basic-agent/http.cpp
                                        ${CMAKE_SOURCE_DIR}/controller/pairing/ssh/client_config.cpp)
target_include_directories(paddock_fuzz_targets PUBLIC ${CMAKE_SOURCE_DIR}/tests)
target_link_libraries(paddock_fuzz_targets PUBLIC
  paddock_relay_server paddock_judge paddock_machine paddock_egress_proxy paddock_upkeep
  paddock_memory_index paddock_images paddock_agents paddock_shield paddock_desktop paddock_tui_screen
  paddock_workspace paddock_remote)

add_executable(fuzz driver.cpp)
target_link_libraries(fuzz PRIVATE paddock_fuzz_targets)
target_compile_definitions(fuzz PRIVATE PADDOCK_FUZZ_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")
add_test(NAME fuzz COMMAND fuzz)

# Compiled in every build, so that the compiler and the linter see it.
add_library(paddock_libfuzzer_entry OBJECT libfuzzer.cpp)
target_link_libraries(paddock_libfuzzer_entry PRIVATE paddock_fuzz_targets)

if(PADDOCK_LIBFUZZER)
  target_compile_definitions(fuzz PRIVATE PADDOCK_SANITIZED)
  add_executable(libfuzzer)
  target_link_libraries(libfuzzer PRIVATE paddock_libfuzzer_entry paddock_fuzz_targets)
  target_link_options(libfuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(paddock_fuzz_targets PUBLIC -O0 -U_FORTIFY_SOURCE)
endif()
