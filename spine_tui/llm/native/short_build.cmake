# Read by llama-cpp-python's CMake project, to build only what spine-tui loads.

# llama.cpp's library for its own programs, and the one for images. Plain variables, because the
# project forces the first on in CMake's cache.
set(LLAMA_BUILD_COMMON OFF)
set(LLAVA_BUILD OFF)

function(spine_compile target options)
    if(TARGET ${target})
        get_target_property(folder ${target} SOURCE_DIR)
        list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE files)
        set_source_files_properties(${files} TARGET_DIRECTORY ${target}
            PROPERTIES COMPILE_OPTIONS "${options}" SKIP_PRECOMPILE_HEADERS ON)
    endif()
endfunction()

# The arithmetic is ggml's, and stays fully optimised. Most of libllama only loads a model or
# describes its graph, and takes several times longer to optimise than to compile.
function(spine_shorten)
    if(NOT TARGET llama OR NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
        return()
    endif()
    target_compile_options(llama PRIVATE -O0)
    target_precompile_headers(llama PRIVATE
        <algorithm> <array> <cmath> <functional> <map> <memory> <set> <sstream> <stdexcept>
        <string> <unordered_map> <unordered_set> <vector>)
    # These loop over a prompt, the vocabulary or the cache.
    spine_compile(llama -O2
        llama-grammar.cpp llama-kv-cache.cpp llama-sampler.cpp llama-vocab.cpp unicode.cpp)
    spine_compile(llama -O1 llama-batch.cpp)
    spine_compile(ggml-base -O1 gguf.cpp ggml-backend-meta.cpp ggml-opt.cpp)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
        # GCC 12 otherwise drops most of the AMX tile configuration, and the first decode crashes.
        spine_compile(ggml-cpu "-fno-tree-dse;-fno-dse" ggml-cpu/amx/mmq.cpp)
    endif()
endfunction()

cmake_language(DEFER CALL spine_shorten)
