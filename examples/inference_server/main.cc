// A LibTorch inference server that monitors itself. The true class of (x, y) is whether x * y > 0.
//
//   inference_server STATE_FILE PORT      (0 picks a free port)
//   curl -d 'id=a1&x=0.5&y=-1' localhost:PORT/predict    ->  "0", or "0 drawn" if it needs a label
//   curl -d 'id=a1&label=0' localhost:PORT/label
//   curl localhost:PORT/metrics

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <httplib.h>
#include <torch/torch.h>

#include <csignal>
#include <iostream>
#include <thread>
#include <vector>

#include "shiftcert/metrics/exporter.h"
#include "shiftcert/monitor/deployment_monitor.h"

namespace {

using shiftcert::DeploymentMonitor;
using shiftcert::Prediction;

torch::Tensor TrueClasses(const torch::Tensor& inputs) {
  return inputs.prod(1).gt(0).to(torch::kLong);
}

// Stands in for loading your own model. The seed makes it the same at each start.
torch::nn::Sequential TrainModel() {
  torch::manual_seed(1);
  torch::nn::Sequential model(torch::nn::Linear(2, 16), torch::nn::Tanh(),
                              torch::nn::Linear(16, 2));
  torch::optim::Adam optimizer(model->parameters(), 0.03);
  const torch::Tensor inputs = torch::randn({500, 2});
  for (int step = 0; step < 100; ++step) {
    optimizer.zero_grad();
    torch::cross_entropy_loss(model->forward(inputs), TrueClasses(inputs)).backward();
    optimizer.step();
  }
  model->eval();
  return model;
}

// Tensors become plain numbers here: the monitor never sees LibTorch.
Prediction Predict(torch::nn::Sequential& model, const torch::Tensor& input) {
  const torch::NoGradGuard no_gradients;
  const auto [confidence, predicted] = model->forward(input).softmax(0).max(0);
  return {.value = predicted.item<double>(), .confidence = confidence.item<double>()};
}

// Labelled rows that the model never trained on.
std::vector<Prediction> Reference(torch::nn::Sequential& model) {
  const torch::Tensor inputs = torch::randn({2000, 2});
  const torch::Tensor classes = TrueClasses(inputs);
  std::vector<Prediction> rows(inputs.size(0));
  for (int64_t i = 0; i < inputs.size(0); ++i) {
    rows[i] = Predict(model, inputs[i]);
    rows[i].label = classes[i].item<double>();
  }
  return rows;
}

// NaN, which the monitor refuses, if it is no number.
double Number(const httplib::Request& request, const char* name) {
  double value = 0;
  return absl::SimpleAtod(request.get_param_value(name), &value) ? value : Prediction::kUnknown;
}

void AddRoutes(httplib::Server& server, torch::nn::Sequential& model, DeploymentMonitor& monitor) {
  server.Post("/predict", [&](const httplib::Request& request, httplib::Response& response) {
    const std::string id = request.get_param_value("id");
    Prediction row = Predict(model, torch::tensor({Number(request, "x"), Number(request, "y")}));
    if (std::isnan(row.confidence)) {
      response.status = 400;
      return response.set_content("x and y must be numbers\n", "text/plain");
    }
    row.id = id;
    // A row that the monitor refuses is counted in its metrics, and still gets its answer.
    const bool drawn = monitor.Observe(row).value_or(false);
    response.set_content(absl::StrCat(row.value, drawn ? " drawn\n" : "\n"), "text/plain");
  });
  server.Post("/label", [&](const httplib::Request& request, httplib::Response& response) {
    const absl::StatusOr<bool> used =
        monitor.Label(request.get_param_value("id"), Number(request, "label"));
    response.status = used.ok() ? 200 : 400;
    response.set_content(absl::StrCat(used.status().ToString(), "\n"), "text/plain");
  });
  server.Get("/metrics", [&](const httplib::Request&, httplib::Response& response) {
    response.set_content(shiftcert::RenderMetrics(monitor.Metrics()), "text/plain; version=0.0.4");
  });
}

int Serve(const std::string& state, int port) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  torch::set_num_threads(1);
  torch::nn::Sequential model = TrainModel();
  DeploymentMonitor monitor =
      DeploymentMonitor::Resume(state, Reference(model),
                                {.limit = 0.25, .windows = {.rows = 200}, .audit = {.rate = 0.25}})
          .value();

  httplib::Server server;
  server.set_payload_max_length(4096);
  AddRoutes(server, model, monitor);
  if (port == 0) {
    port = server.bind_to_any_port("127.0.0.1");
  } else if (!server.bind_to_port("127.0.0.1", port)) {
    port = -1;
  }
  if (port < 0) throw std::runtime_error("cannot listen on that port");
  std::jthread listener([&] { server.listen_after_bind(); });
  while (!server.is_running()) std::this_thread::yield();
  std::cerr << absl::StrCat("listening on 127.0.0.1:", port, "\n");

  // A crash loses at most the rows since the last save.
  const timespec between_saves{.tv_sec = 5};
  for (bool stopping = false; !stopping;) {
    stopping = sigtimedwait(&stop, nullptr, &between_saves) > 0;
    if (stopping) {
      server.stop();
      listener.join();
    }
    if (const absl::Status saved = monitor.Save(state); !saved.ok()) std::cerr << saved << '\n';
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 3) return Serve(argv[1], std::stoi(argv[2]));
    std::cerr << "Usage: inference_server STATE_FILE PORT\n";
  } catch (const std::exception& error) {
    std::cerr << "inference_server: " << error.what() << '\n';
  }
  return 2;
}
