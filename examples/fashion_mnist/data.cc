#include "fashion_mnist/data.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <arpa/inet.h>
#include <zlib.h>

#include <cstdlib>
#include <memory>

#include "shiftcert/core/internal/status_macros.h"

namespace fashion_mnist {
namespace {

constexpr uint32_t kMostRows = 1'000'000;

// An IDX file of bytes whose rows have the shape `row_shape`.
absl::StatusOr<at::Tensor> ReadIdx(std::filesystem::path path, std::vector<int64_t> row_shape,
                                   std::vector<std::string>& files) {
  if (!std::filesystem::exists(path)) path += ".gz";
  files.push_back(path.string());
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path.string()));
  const auto next_number = [&] {
    uint32_t number = 0;
    return gzfread(&number, sizeof number, 1, file.get()) == 1 ? ntohl(number) : 0;
  };
  bool valid = next_number() == 0x801 + row_shape.size();
  const uint32_t rows = next_number();
  for (const int64_t size : row_shape) valid = valid && next_number() == size;
  if (!valid || rows == 0 || rows > kMostRows) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.string(), " is not a Fashion-MNIST IDX file"));
  }
  row_shape.insert(row_shape.begin(), rows);
  at::Tensor bytes = at::empty(row_shape, at::kByte);
  // Reading on to the end makes zlib verify its checksum.
  int error = Z_OK;
  const bool whole =
      gzfread(bytes.data_ptr(), bytes.numel(), 1, file.get()) == 1 && gzgetc(file.get()) < 0;
  gzerror(file.get(), &error);
  if (!whole || error != Z_OK)
    return absl::DataLossError(absl::StrCat(path.string(), " is cut short or damaged"));
  return bytes;
}

absl::StatusOr<Rows> ReadRows(const std::filesystem::path& folder, const std::string& part,
                              std::vector<std::string>& files) {
  SHIFTCERT_ASSIGN_OR_RETURN(const at::Tensor images,
                             ReadIdx(folder / (part + "-images-idx3-ubyte"), {28, 28}, files));
  SHIFTCERT_ASSIGN_OR_RETURN(const at::Tensor labels,
                             ReadIdx(folder / (part + "-labels-idx1-ubyte"), {}, files));
  if (images.size(0) != labels.size(0) || labels.max().item<int64_t>() >= kClasses) {
    return absl::InvalidArgumentError(absl::StrCat("the ", part, " files in ", folder.string(),
                                                   " need one label from 0 to 9 for each image"));
  }
  return Rows{images.unsqueeze(1).to(at::kFloat).div_(255), labels.to(at::kLong)};
}

}  // namespace

absl::StatusOr<DataSet> Load(std::filesystem::path folder) {
  if (folder.empty()) {
    const char* named = std::getenv("SHIFTCERT_FASHION_MNIST");
    if (named == nullptr)
      return absl::NotFoundError("set SHIFTCERT_FASHION_MNIST to the folder of Fashion-MNIST");
    folder = named;
  }
  DataSet data;
  SHIFTCERT_ASSIGN_OR_RETURN(data.train, ReadRows(folder, "train", data.files));
  SHIFTCERT_ASSIGN_OR_RETURN(data.test, ReadRows(folder, "t10k", data.files));
  return data;
}

}  // namespace fashion_mnist
