# Finds Abseil. Debian and Ubuntu build it with a string_view class of its own, which does not
# convert to or from std::string_view. This project's sources, and no others, then compile against
# copies of two of its headers that add those conversions. They are inline and add no data, so
# layouts and symbols stay those of the installed library. Installed headers may not rely on them.

find_package(absl CONFIG REQUIRED)

# Copies `header` from the folder `from` to the folder `to`, with `members` after `anchor`.
function(shiftcert_add_members from to header anchor members)
  file(READ ${from}/${header} original)
  string(REPLACE "${anchor}" "${anchor}\n${members}" text "${original}")
  if(text STREQUAL original)
    message(FATAL_ERROR "${from}/${header} is of an unknown version. Use an Abseil built with "
                        "ABSL_OPTION_USE_STD_STRING_VIEW set to 1.")
  endif()
  set(text "#pragma GCC system_header\n#include <string_view>\n${text}")
  file(CONFIGURE OUTPUT ${to}/${header} CONTENT "@text@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${from}/${header})
endfunction()

function(shiftcert_convert_string_views)
  get_target_property(folders absl::strings INTERFACE_INCLUDE_DIRECTORIES)
  list(GET folders 0 from)
  if(NOT EXISTS ${from}/absl/base/options.h)
    return()  # Built from source beside this project, so in C++20 too.
  endif()
  file(STRINGS ${from}/absl/base/options.h own REGEX "^#define ABSL_OPTION_USE_STD_STRING_VIEW 0")
  if(NOT own)
    return()
  endif()
  set(to ${PROJECT_BINARY_DIR}/abseil)
  shiftcert_add_members(${from} ${to} absl/strings/string_view.h
    "static constexpr size_type npos = static_cast<size_type>(-1);" [[
  constexpr string_view(std::string_view text) noexcept : ptr_(text.data()), length_(text.size()) {}
  constexpr operator std::string_view() const noexcept { return {ptr_, length_}; }
  template <class Std, std::enable_if_t<std::is_same_v<Std, std::string_view>, int> = 0>
  friend constexpr bool operator==(string_view a, Std b) noexcept { return Std(a) == b; }]])
  shiftcert_add_members(${from} ${to} absl/strings/str_cat.h
    "AlphaNum(char c) = delete;" [[
  AlphaNum(std::string_view text) : piece_(text) {}]])
  include_directories(BEFORE ${to})
endfunction()

shiftcert_convert_string_views()
