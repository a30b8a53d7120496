# cmake -B build -DCMAKE_PREFIX_PATH=WHERE_LANEWISE_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(rows LANGUAGES C CXX)

find_package(lanewise 0.1 REQUIRED)

add_executable(rows main.c)
set_target_properties(rows PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
lanewise_add_kernels(rows SPECS rows.kernel)
target_link_libraries(rows PRIVATE lanewise::c lanewise::kernels)
