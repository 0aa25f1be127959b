# The ROS package `cefito`. colcon builds it, and so does pip, through scikit-build-core (SKBUILD).
cmake_minimum_required(VERSION 3.20)
project(cefito)

if(SKBUILD)
  include(cmake/ros_wheels.cmake)
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

set(interfaces
  msg/CameraImage.msg
  msg/Candidate.msg
  msg/Fact.msg
  msg/Facts.msg
  msg/Goal.msg
  msg/Plan.msg
  msg/PlannerInfo.msg
  srv/CheckSkill.srv
  srv/Explore.srv
  action/Achieve.action
  action/ExecuteSkill.action
  action/PlanFor.action
)
list(TRANSFORM interfaces PREPEND "${PROJECT_SOURCE_DIR}/interfaces:")
if(SKBUILD)
  skip_cpp_type_support()
endif()
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces sensor_msgs std_msgs)

# Under colcon, the executables take their libraries from here, once `scripts/install robot` has made it.
if(NOT SKBUILD)
  set(CEFITO_VENV "${PROJECT_SOURCE_DIR}/.venv-robot" CACHE PATH "A virtual environment with the libraries")
endif()

# Install a script that calls main() of a Python module.
function(install_executable name module destination)
  # `colcon build --symlink-install` links to this file, so it needs the run bit itself.
  configure_file(cmake/executable.py.in "executables/${name}" @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION ${destination})
endfunction()

install_executable(planner cefito_ros.planner.node lib/cefito)
install_executable(executor cefito_ros.executor.node lib/cefito)
install_executable(recorder cefito_ros.recorder.node lib/cefito)
install_executable(scene cefito_ros.demo.scene_node lib/cefito)
install(DIRECTORY launch DESTINATION share/cefito PATTERN __pycache__ EXCLUDE)

# Under pip, pyproject.toml does all of this.
if(NOT SKBUILD)
  file(STRINGS pyproject.toml commands REGEX "^[a-z-]+ = \"cefito_ros\\.")
  list(JOIN commands "\n  " commands)
  string(REPLACE "\"" "" commands "${commands}")
  file(WRITE "${PROJECT_BINARY_DIR}/commands.cfg" "[options.entry_points]\ncefito.commands =\n  ${commands}\n")

  ament_python_install_package(cefito_core)
  ament_python_install_package(cefito_ros SETUP_CFG "${PROJECT_BINARY_DIR}/commands.cfg")
  install(DIRECTORY training/ DESTINATION "${PYTHON_INSTALL_DIR}/cefito_core/recipes"
    FILES_MATCHING PATTERN "*.yaml")
  install(FILES launch/fastdds.xml DESTINATION "${PYTHON_INSTALL_DIR}/cefito_ros")
  install_executable(cefito cefito_core.cli.main bin)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
