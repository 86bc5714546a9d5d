#pragma once

#include <string>
#include <vector>

#include "deployment_cli/logs.h"
#include "shiftcert/core/certificate.h"

namespace shiftcert::test {

// Every training route, in each of its forms.
std::vector<Certificate> TrainingCertificates();

// What `shiftcert certify` prints for labelled, audited and unlabelled windows, for two losses.
const std::vector<Json>& Windows();

// Both of those.
std::vector<Json> AllRecords();

Certificate Holdout(int64_t errors, int64_t rows);

// The message of reading and rechecking `text`, or "OK".
std::string Fault(const std::string& text);

// Empty if `record` fits the published schema, and otherwise the keyword that it breaks.
std::string SchemaFault(const Json& record);

}  // namespace shiftcert::test
