#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "row_support.h"
#include "support/files.h"
#include "support/process.h"

namespace shiftcert::estimators {
namespace {

using test::Mentions;

test::Outcome Command(std::vector<std::string> arguments, std::string_view input = "") {
  arguments.insert(arguments.begin(), {test::ProgramPath("shiftcert"), "estimate"});
  return test::RunProgram(arguments, input);
}

std::string Csv(const MatrixXd& rows, int first_id) {
  std::string text = "id,a,b\n";
  for (int row = 0; row < rows.rows(); ++row)
    absl::StrAppendFormat(&text, "%d,%.5f,%.5f\n", first_id + row, rows(row, 0), rows(row, 1));
  return text;
}

TEST(EstimateCommand, GivesInformationAsJsonWhateverTheFileDialect) {
  MatrixXd rows = Normal(3000, 2, 1);
  rows.col(1) += rows.col(0);
  const std::vector<std::string> command = {"mi",  "--input", "-",      "--x",         "a",
                                            "--y", "b",       "--json", "--resamples", "4"};
  const test::Outcome clean = Command(command, Csv(rows, 0));
  ASSERT_EQ(clean.status, 0) << clean.err;
  const auto json = nlohmann::json::parse(clean.out);
  EXPECT_NEAR(json["value"].get<double>(), std::log(2) / 2, 0.04);
  EXPECT_EQ(json["evidence"], "estimated");
  EXPECT_LT(json["interval"]["low"], json["value"]);
  EXPECT_EQ(
      Command(command, absl::StrReplaceAll(Csv(rows, 0), {{",", ";"}, {".", ","}, {"\n", "\r\n"}}))
          .out,
      clean.out);
}

TEST(EstimateCommand, ComparesEveryColumnButTheId) {
  const test::ScratchFolder folder;
  const std::string train = folder.Write("train.csv", Csv(Normal(3000, 2, 2, 0.5), 0));
  const std::string deploy = folder.Write("deploy.csv", Csv(Normal(3000, 2, 3), 3000));
  const auto kl = nlohmann::json::parse(
      Command({"kl", "--train", train, "--deploy", deploy, "--json", "--by-column"}).out);
  EXPECT_NEAR(kl["value"].get<double>(), 0.25, 0.06);
  EXPECT_EQ(kl["by_column"][1]["column"], "b");
  const auto renyi = nlohmann::json::parse(
      Command({"renyi", "--train", train, "--deploy", deploy, "--columns", "a", "--json"}).out);
  EXPECT_NEAR(renyi["value"].get<double>(), 0.25, 0.09);
  EXPECT_THAT(Command({"kl", "--train", train, "--deploy", deploy}).out,
              Mentions("KL(train || deploy) = 0.2", "not a bound", "Method: gaussian, because"));
}

TEST(EstimateCommand, MatchesCategoriesByNameAndReportsNewOnes) {
  std::string train = "region,size\n";
  std::string deploy = "Size,Region\n";
  const MatrixXd sizes = Normal(500, 8, 4);
  for (int row = 0; row < 500; ++row) {
    absl::StrAppend(&train, "north,", sizes(row, 0), "\nnorth,", sizes(row, 1), "\nsouth,",
                    sizes(row, 2), "\n");
    absl::StrAppend(&deploy, sizes(row, 3), ",east\n", sizes(row, 4), ",south\n", sizes(row, 5),
                    ",north\n", sizes(row, 6), ",north\n");
  }
  const test::ScratchFolder folder;
  const auto json = nlohmann::json::parse(
      Command({"kl", "--train", folder.Write("train.csv", train), "--deploy", "-", "--json"},
              deploy)
          .out);
  EXPECT_NEAR(json["value"].get<double>(), -std::log(0.75), 0.04);
  EXPECT_THAT(json["warnings"].dump(), Mentions("25% of the deployment sample", "column 'region'"));
}

TEST(EstimateCommand, NeverTakesFreeTextOrAnUnsharedColumnInSilence) {
  std::string train = "a,spaced,remarks\n";
  std::string deploy = "a,spaced\n";
  for (int row = 100; row < 150; ++row) {
    absl::StrAppend(&train, row, ",1 ", row, ",fine\n");
    absl::StrAppend(&deploy, row, ",1 ", row, "\n");
  }
  const test::ScratchFolder folder;
  const std::string path = folder.Write("train.csv", train);
  EXPECT_THAT(Command({"kl", "--train", path, "--deploy", "-"}, deploy).out,
              Mentions("Columns: a\n", "'spaced' was left out", "'remarks' was left out"));
  EXPECT_THAT(Command({"mi", "--input", path, "--x", "a", "--y", "spaced"}).err,
              Mentions("column 'spaced'", "'1 100'", "--categorical"));
}

TEST(EstimateCommand, BadInputExitsWithTwoAndNamesTheCause) {
  const std::string file = Csv(Normal(20, 2, 5), 0);
  const auto refusal = [](std::vector<std::string> flags, const std::string& input) {
    flags.insert(flags.begin(), {"mi", "--input", "-", "--x", "a"});
    const test::Outcome outcome = Command(flags, input);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    return outcome.err;
  };
  EXPECT_THAT(refusal({"--y", "c"}, file), Mentions("'c'"));
  EXPECT_THAT(refusal({"--y", "A"}, file), Mentions("twice"));
  EXPECT_THAT(refusal({"--y", "b", "--method", "magic"}, file), Mentions("magic", "knn"));
  EXPECT_THAT(refusal({"--y", "b"}, file + "20,oops,1\n"), Mentions("row 22", "oops"));
  EXPECT_THAT(refusal({"--y", "b"}, "a,b\n1,2\n"), Mentions("rows", "8"));
}

}  // namespace
}  // namespace shiftcert::estimators
