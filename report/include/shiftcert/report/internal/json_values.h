#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "shiftcert/core/certificate.h"

namespace shiftcert::internal {

using Json = nlohmann::ordered_json;

// JSON has no infinity and no NaN, so they become "inf", "-inf" and "nan".
Json JsonNumber(double value);
Json CertificateJson(const Certificate& certificate);
// One line. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json);

}  // namespace shiftcert::internal
