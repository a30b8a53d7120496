# cmake -B build -DCMAKE_PREFIX_PATH=WHERE_LANEWISE_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(signal LANGUAGES CXX)

find_package(lanewise 0.1 REQUIRED)

# The program calls this library's kernels by name only, and static linking still keeps them.
add_library(levels STATIC)
lanewise_add_kernels(levels SPECS levels.kernel)

add_executable(signal main.cc)
lanewise_add_kernels(signal LIBRARY mixing SPECS mixing.kernel)
target_link_libraries(signal PRIVATE levels)
