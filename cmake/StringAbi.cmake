# Stops if `library` was built with libstdc++'s old std::string. Left to the linker, that shows
# only as a list of undefined symbols.
function(shiftcert_check_string_abi library)
  # The constructor of c10::Error takes a std::string, which the old ABI mangles as "Ss".
  file(STRINGS ${library} old_symbol REGEX "^_ZN3c105ErrorC[12]ENS_14SourceLocationESs" LIMIT_COUNT 1)
  if(old_symbol)
    message(FATAL_ERROR
      "${library} was built with the pre-C++11 string ABI (_GLIBCXX_USE_CXX11_ABI=0), which "
      "cannot be linked with Abseil and prometheus-cpp. Use a LibTorch marked cxx11-abi.")
  endif()
endfunction()
