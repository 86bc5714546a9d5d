#pragma once

#include <map>
#include <string>

namespace shiftcert::test {

struct Reply {
  int status = 0;  // 0 when nothing answered.
  std::string body;
};

using Fields = std::map<std::string, std::string>;

// Both talk to 127.0.0.1 only.
Reply HttpGet(int port, const std::string& path, const Fields& query = {},
              const Fields& headers = {});
Reply HttpPost(int port, const std::string& path, const std::string& body,
               const std::string& content_type = "application/json", const Fields& headers = {});

int FreePort();

}  // namespace shiftcert::test
