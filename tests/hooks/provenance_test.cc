#include "shiftcert/report/provenance.h"

#include <nlohmann/json.hpp>

#include "hooks/toy_problem.h"
#include "shiftcert/hooks/convex_run.h"
#include "shiftcert/hooks/noisy_run.h"
#include "shiftcert/hooks/tensor_files.h"
#include "shiftcert/monitor/certify.h"
#include "support/files.h"

namespace shiftcert::test {
namespace {

using testing::ElementsAre;
using torch::Tensor;

TEST(TensorFiles, AreTheBytesThatTheSafetensorsLibraryWrites) {
  const NamedTensors tensors = {{"weight", torch::arange(6.0F).view({2, 3}).t()},
                                {"a \"b\"\n\\é\x01", torch::tensor({true, false})},
                                {"steps", torch::tensor(7)},
                                {"bias", torch::tensor({0.5F, -1.0F}).requires_grad_()},
                                {"none", torch::zeros({0, 2}, torch::kHalf)},
                                {"d", torch::tensor({1.5}, torch::kDouble)},
                                {"i", torch::tensor({3}, torch::kInt)},
                                {"s", torch::tensor({3}, torch::kShort)},
                                {"u", torch::tensor({3}, torch::kByte)},
                                {"c", torch::tensor({3}, torch::kChar)}};
  // From safetensors 0.8.0 and hashlib, for the same NumPy arrays.
  const FileHash expected = {FileRole::kData, "rows",
                             "32cee196da345bd03a63bef9ff31d199a38fc790282082b34f7a86779c925888"};
  EXPECT_EQ(Must(HashTensors(FileRole::kData, "rows", tensors)), expected);
  const ScratchFolder folder;
  Must(WriteTensors(folder.Path("rows"), tensors));
  EXPECT_EQ(Must(HashFile(FileRole::kData, folder.Path("rows"))), expected);

  for (const Tensor& bad :
       {Tensor(), torch::eye(2).to_sparse(), torch::ones(1, torch::kComplexFloat)}) {
    EXPECT_THAT(ErrorOf(WriteTensors(folder.Path("rows"), {{"x", bad}})), Mentions("'x' must be"));
  }
}

TEST(RunProvenance, CertificatesRecordTheirStepDataAndWeights) {
  Toy toy;
  NoisyRun run =
      Must(NoisyRun::Attach(*toy.model, toy.optimizer,
                            {Toy::kRows, 100, 2, kZeroOneLoss, Schedule::kFixedBeforehand, true}));
  const FileHash data = Must(HashTensors(FileRole::kData, "rows", {{"x", toy.x}, {"y", toy.y}}));
  Must(run.RecordData(data));
  Must(run.RecordData(data));
  EXPECT_THAT(ErrorOf(run.RecordData({FileRole::kModel, "model.pt", "abc"})),
              Mentions("role", "64 hexadecimal digits"));
  const LossSummary errors = Must(LossSummary::OfErrors(10, 100));
  const Certificate early = Must(run.CertifyHoldout(errors, 0.01));
  for (int step = 0; step < 3; ++step) Must(run.Step(toy.Losses(run.NextBatch())));

  const ScratchFolder folder;
  Must(WriteTensors(folder.Path("weights.safetensors"), TensorsOf(*toy.model)));
  const FileHash weights = Must(HashFile(FileRole::kModel, folder.Path("weights.safetensors")));
  const Certificate risk = Must(run.CertifyHoldout(errors, 0.01));
  EXPECT_EQ(risk.provenance(), (Provenance{{data, weights}, 3}));
  EXPECT_NE(early.provenance().files.at(1), weights);
  EXPECT_EQ(Must(CarryAcrossShift(risk, KlTrainDeploy::Declared(0, ""))).provenance(),
            risk.provenance());
  // The gap is the algorithm's, and says nothing of these weights.
  EXPECT_EQ(Must(run.Certify()).provenance(), (Provenance{{data}, 3}));

  const FileHash more = {FileRole::kModel, "model.pt", std::string(64, 'a')};
  const auto json = nlohmann::json::parse(ToJson(risk, {.files = {data, more}}));
  EXPECT_EQ(json["step"], 3);
  EXPECT_EQ(json["files"].size(), 3U);
}

TEST(RunProvenance, AConvexRunsCertificatesAllRecordTheHead) {
  Toy toy;
  ConvexRun run = Must(ConvexRun::Attach(*toy.model, toy.optimizer,
                                         {Toy::kRows, 1, 2, Schedule::kFixedBeforehand, true}));
  Must(run.Step(torch::arange(Toy::kRows), toy.x, toy.y));
  const std::vector amounts(2, Misspecification::Declared(0, "a guess"));
  const FileHash head =
      Must(HashTensors(FileRole::kModel, "weights.safetensors", TensorsOf(*toy.model)));
  const auto stamped = testing::Property(&Certificate::provenance, Provenance{{head}, 1});
  EXPECT_THAT(Must(run.Certify(amounts, 0.05)), ElementsAre(stamped, stamped));
}

}  // namespace
}  // namespace shiftcert::test
