# What the system must provide, by the names that its package managers use.

# Each is NAME|Debian's package|conda-forge's.
set(winnow_packages
  "a C++ compiler|g++|gxx_linux-64"
  "pkg-config|pkg-config|pkg-config"
  "absl|libabsl-dev|libabseil"
  "nlohmann_json|nlohmann-json3-dev|nlohmann_json"
  "CLI11|libcli11-dev|cli11"
  "CURL|libcurl4-openssl-dev|libcurl"
  "OpenSSL|libssl-dev|openssl"
  "ZLIB|zlib1g-dev|zlib"
  "Highway|libhwy-dev|libhwy"
  "Oniguruma|libonig-dev|oniguruma"
  "Rsvg|librsvg2-dev|librsvg"
  "Utf8proc|libutf8proc-dev|libutf8proc"
  "Python|python3-dev|python"
  "Yaml|libyaml-cpp-dev|yaml-cpp")

# Stops with `cause` and the commands that install the packages of the NAMEs after it, or all.
function(winnow_ask_for cause)
  foreach(row IN LISTS winnow_packages)
    string(REGEX MATCH "(.*)\\|(.*)\\|(.*)" ignored "${row}")
    if(NOT ARGN OR CMAKE_MATCH_1 IN_LIST ARGN)
      string(APPEND debian " ${CMAKE_MATCH_2}")
      string(APPEND conda " ${CMAKE_MATCH_3}")
    endif()
  endforeach()
  message(FATAL_ERROR "winnow cannot be built: ${cause}. On Debian or Ubuntu, run\n"
                      "  sudo apt-get install${debian}\n"
                      "or, with no root, use winnow's environment.yml, or\n"
                      "  conda install -c conda-forge${conda}")
endfunction()

# This comes before project(), whose own message would name no package.
if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CXX})
  find_program(any_compiler NAMES c++ g++ clang++ NO_CACHE)
  if(NOT any_compiler)
    winnow_ask_for("there is no C++ compiler, so its libraries were not looked for either")
  endif()
endif()
