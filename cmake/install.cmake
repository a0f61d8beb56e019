# What is shipped, and where `cmake --install` puts it. No path is compiled in, so a prefix can be moved.

# paddock_programs_in(FOLDER RESULT): the programs named paddock* that FOLDER and the folders below it define.
function(paddock_programs_in folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER targets INCLUDE REGEX "^paddock(-|$)")
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child ${children})
    paddock_programs_in(${child} found)
    list(APPEND targets ${found})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
paddock_programs_in(${CMAKE_SOURCE_DIR} programs)

find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
set(manual ${CMAKE_BINARY_DIR}/manual)
file(GLOB manual_sources CONFIGURE_DEPENDS deploy/manual/*.* deploy/share/agents/*/agent.toml)
add_custom_command(
  OUTPUT ${manual}/man1/paddock.1
  COMMAND ${PYTHON} -B ${CMAKE_SOURCE_DIR}/deploy/manual/generate.py $<TARGET_FILE:paddock> ${manual}
  DEPENDS ${programs} ${manual_sources}
  COMMENT "Writing the man pages and completions"
  VERBATIM)
add_custom_target(programs ALL DEPENDS ${programs} ${manual}/man1/paddock.1)

# The checkout's own modes are not copied, since they follow the umask of whoever cloned it.
set(runnable OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

configure_file(cmake/install_steps.cmake.in install_steps.cmake @ONLY)
install(SCRIPT ${CMAKE_BINARY_DIR}/install_steps.cmake)
install(CODE "remove_earlier_data()")

# Only `paddock` is on the PATH. The programs find each other in their own folder, and their data at ../share/paddock.
install(TARGETS ${programs} DESTINATION lib/paddock/bin)
if(TARGET test-conformance) # For `paddock doctor --driver`.
  install(TARGETS test-conformance DESTINATION lib/paddock/bin OPTIONAL)
endif()
install(CODE "install_link(../lib/paddock/bin/paddock bin/paddock)")
install(CODE "install_link(../../../share/paddock lib/paddock/share/paddock)")
install(DIRECTORY deploy/share/ DESTINATION share/paddock DIRECTORY_PERMISSIONS ${runnable}
        REGEX "/golden/(init|customize)$" PERMISSIONS ${runnable}
        PATTERN __pycache__ EXCLUDE)

install(FILES README.md LICENSE DESTINATION share/doc/paddock)
install(DIRECTORY docs DESTINATION share/doc/paddock DIRECTORY_PERMISSIONS ${runnable})
install(CODE "install_link(../../../paddock share/doc/paddock/deploy/share)") # Where the manual's links expect it.
install(DIRECTORY ${manual}/man1 DESTINATION share/man DIRECTORY_PERMISSIONS ${runnable})
install(FILES ${manual}/paddock.bash DESTINATION share/bash-completion/completions RENAME paddock)
install(FILES ${manual}/paddock.fish DESTINATION share/fish/vendor_completions.d)
install(CODE "install_zsh_completion()")
install(CODE "install_units()")
