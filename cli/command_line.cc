#include "cli/command_line.h"

#include <algorithm>
#include <iostream>
#include <limits>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "cli/flags.h"
#include "cli/print.h"
#include "cli/terminal_reporter.h"
#include "cli/version.h"
#include "commands/commands.h"
#include "commands/host.h"
#include "distributed/ranks.h"
#include "io/columns.h"
#include "strategy/load_plugin.h"

namespace winnow {
namespace {

// Leaves out CLI11's lists of the flags that each flag needs or excludes.
class HelpFormatter : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_items_expected_max() == 0 || option->get_positional()) return "";
    const std::string type = option->get_type_name();
    return absl::StrCat(" ", type.substr(0, type.find(':')),
                        option->get_expected_max() > 1 ? "..." : "",
                        option->get_required() ? " (required)" : "");
  }
};

// For bfloat16, LibTorch and oneDNN each keep the code of 1,024 shapes, which takes 500 MB.
void LimitCodeCaches() {
  for (const char* name : {"LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"})
    setenv(name, "16", /*replace=*/0);
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", VersionText,
                          "Print the commit, the LibTorch and the CUDA state");
    app_.require_subcommand(0, 1);
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.footer(
        "MODEL is a folder or a Hugging Face name. `winnow COMMAND --help` lists its flags.");
    AddInit();
    AddRun();
    AddInspect();
    AddMethods();
    AddTokenize();
    AddCalibrate();
    AddCompress();
    AddGenerate();
    AddScore();
    AddReport();
    AddSelftest();
    for (const auto& [command, action] : commands_) AddSettings(command);
    AddSettings(&app_);
  }

  int Run(int argc, char** argv) {
    std::vector<std::string> names;
    for (const auto& [command, action] : commands_) names.push_back(command->get_name());
    if (argc > 1 && argv[1][0] != '-' && std::count(names.begin(), names.end(), argv[1]) == 0) {
      throw InputError(UnknownName("command", argv[1], names));
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      throw InputError(error.what(), " (see `winnow ",
                       chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help`)");
    }
    context_.reporter = MakeTerminalReporter(quiet_);
    if (!context_.runtime.memory.empty()) LimitCodeCaches();
    RunInContext(context_, [this] { RunChosen(); });
    return status_;
  }

 private:
  void RunChosen() {
    for (const Path& plugin : plugins_) LoadPlugin(plugin);
    for (const auto& [command, action] : commands_) {
      if (!command->parsed()) continue;
      if (IsShared(command->get_name())) {
        action();
      } else {
        OnLead(action);
      }
      return;
    }
    if (IsLead()) std::cerr << app_.help();
    status_ = 2;
  }

  // Whether the ranks of a job have any work of the command's to share.
  bool IsShared(const std::string& name) const {
    return !dry_run_ && (name == "calibrate" || name == "compress" || name == "generate" ||
                         name == "score" || name == "run");
  }

  CLI::App* Add(const std::string& name, const std::string& help, std::function<void()> action) {
    commands_.emplace_back(app_.add_subcommand(name, help), std::move(action));
    commands_.back().first->group("Commands");
    return commands_.back().first;
  }

  void Print(const Json& summary, std::string (*format)(const Json&) = FormatSummary) const {
    std::cout << (json_ ? DumpIndented(summary) : format(summary));
  }

  void AddSettings(CLI::App* app) {
    app->option_defaults()->group("Everywhere");
    RuntimeOptions& runtime = context_.runtime;
    app->add_option("--device", runtime.device, "auto, cpu, cuda or cuda:N");
    app->add_option("--dtype", runtime.dtype, "The arithmetic: auto, float32, bfloat16 or float16");
    app->add_option("--memory", runtime.memory,
                    "The most to use: of the GPU, or of RAM in all; such as 20GiB")
        ->type_name("SIZE");
    app->add_option("--threads", runtime.threads, "CPU threads")
        ->type_name("N")
        ->transform(WholeNumber(1, 1024));
    app->add_option("--seed", settings_.seed, "For sampling and random choices (default 0)")
        ->type_name("N")
        ->transform(WholeNumber(0, std::numeric_limits<uint64_t>::max()));
    app->add_option("--kernels", runtime.kernels, "tuned, or plain for LibTorch's own operations");
    app->add_option("--date", settings_.date, "The date that chat templates see (default today)")
        ->type_name("YYYY-MM-DD");
    AddPairs(
        app, "--template-arg", "NAME=VALUE",
        [this](const std::string& name, const std::string& value) {
          settings_.template_args[name] = ValueOfSetting(value);
        },
        "For chat templates, as in enable_thinking=false; may be repeated");
    app->add_option_function<std::vector<Path>>(
           "--plugin",
           [this](const std::vector<Path>& files) {
             plugins_.insert(plugins_.end(), files.begin(), files.end());
           },
           "Load a plugin's methods, repairs, checkers and so on; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
    app->add_flag("--quiet", quiet_, "No progress; warnings and errors remain");
  }

  void AddJson(CLI::App* app) { app->add_flag("--json", json_, "Print the summary as JSON"); }

  void AddDryRun(CLI::App* app) {
    app->add_flag("--dry-run", dry_run_, "Check everything and say what would be done");
  }

  CLI::Option* AddEndOfTurn(CLI::App* app) {
    return app->add_flag("--stop-at-end-of-turn", settings_.stop_at_end_of_turn,
                         "Stop where the chat template ends a turn, even if that is no stop token");
  }

  void AddOutputFile(CLI::App* app, Path& out, bool& force, const std::string& help) {
    app->add_option("--out", out, help)->type_name("FILE")->required();
    app->add_flag("--force", force, "Replace that file if it exists");
    AddJson(app);
  }

  void AddInit() {
    CLI::App* app =
        Add("init", "Write a first experiment, with its data and a small model", [this] {
          const std::string config = WriteFirstExperiment(path_);
          std::cout << "Wrote " << config << ", which `winnow run` takes\n";
        });
    app->add_option("DIR", path_, "A new or empty folder")->required();
  }

  void AddRun() {
    CLI::App* app = Add("run", "Run an experiment from its config, or resume it", [this] {
      if (dry_run_) {
        std::cout << DescribeExperiment(run_, settings_);
        return;
      }
      PrintReport(RunExperiment(run_, settings_));
    });
    app->add_option("EXPERIMENT", run_.config, "A YAML file")->required();
    app->add_option("--out", run_.out, "The run's folder (default runs/NAME for NAME.yaml)")
        ->type_name("DIR");
    app->add_option("--set", run_.overrides, "Override a key of the config; may be repeated")
        ->type_name("KEY.PATH=VALUE")
        ->allow_extra_args(false);
    AddEndOfTurn(app);
    AddDryRun(app);
  }

  static void PrintReport(const FinishedRun& run) {
    std::cout << run.summary << "\nReport: " << (run.folder / "report.html").string() << "\n";
  }

  void AddInspect() {
    CLI::App* app = Add("inspect", "Check a checkpoint, and say what compressing it takes",
                        [this] { Print(InspectModel(model_, settings_)); });
    AddModel(app, model_);
    AddJson(app);
  }

  void AddMethods() {
    AddJson(Add("methods", "List the methods and their options",
                [this] { Print(ListMethods(), FormatMethods); }));
  }

  void AddTokenize() {
    CLI::App* app = Add("tokenize", "Print the token ids of each row of a file", [this] {
      TokenizeFile(tokenize_, settings_, [](const Tokens& ids) {
        std::cout << "{\"input_ids\": [" << absl::StrJoin(ids, ", ") << "]}\n";
      });
    });
    AddModel(app, tokenize_.model);
    AddSource(app, "--data", tokenize_.data, tokenize_.samples);
    AddCount(app, "--max-length", tokenize_.max_length, "Cut rows to this many tokens");
    app->add_flag("--pack", tokenize_.pack,
                  "Join the rows into sequences of that length (default 2048)");
  }

  void AddCalibrate() {
    CLI::App* app = Add("calibrate", "Measure the experts on data, for later compressions",
                        [this] { Print(CalibrateModel(calibrate_, settings_)); });
    AddModel(app, calibrate_.model);
    AddData(app, calibrate_.data)->required();
    app->add_option("--for", calibrate_.methods, "The methods to measure for (default all)")
        ->type_name("METHOD");
    AddOutputFile(app, calibrate_.out, calibrate_.force, "The statistics, as safetensors");
  }

  void AddCompress() {
    CLI::App* app =
        Add("compress", "Prune, narrow or merge the experts, and write a checkpoint", [this] {
          compress_.compact = layout_ == "compact";
          Print(dry_run_ ? DescribeCompression(compress_, settings_)
                         : CompressModel(compress_, settings_));
        });
    AddModel(app, compress_.model);
    CLI::Option* method = app->add_option("--method", compress_.method,
                                          "NAME[:key=value,...]; `winnow methods` lists them")
                              ->type_name("METHOD");
    CLI::Option* ratio =
        app->add_option("--ratio", compress_.ratio, "The share of experts to remove: 0.25 or 25%")
            ->type_name("R");
    CLI::Option* size = app->add_option("--size", compress_.size,
                                        "Or the most that the weights may take, such as 20GB")
                            ->type_name("SIZE");
    CLI::Option* keep = AddCount(app, "--keep", compress_.keep, "Or the experts to keep per layer");
    CLI::Option* statistics =
        app->add_option("--stats", compress_.statistics, "Files from `winnow calibrate`")
            ->type_name("FILE");
    AddData(app, compress_.data);
    app->add_option("--weight", compress_.weights,
                    "A source's share in the blend (default: by its tokens)")
        ->type_name("NAME=W")
        ->allow_extra_args(false);
    app->add_option("--plan", compress_.plan, "A stored or hand-written plan, in place of a method")
        ->type_name("FILE")
        ->excludes(method, ratio, size, keep, statistics);
    AddRefit(app);
    app->add_flag("--drop-mtp", compress_.drop_mtp,
                  "Leave out the block for multi-token prediction");
    app->add_option("--layout", layout_, "stock loads in transformers; compact repeats no expert")
        ->type_name("stock|compact")
        ->check(CLI::IsMember({"stock", "compact"}));
    app->add_option("--out", compress_.out, "A new or empty folder; for MODEL.gguf, a new file")
        ->type_name("DIR")
        ->required();
    AddDryRun(app);
    AddJson(app);
  }

  void AddRefit(CLI::App* app) {
    CLI::Option* refit = app->add_flag_callback(
        "--refit", [this] { compress_.refit.emplace_back("refit=true"); },
        "Then fit each layer's router and experts to the original, on --data");
    for (const std::string name : {"epochs", "rate", "tokens", "sampled"}) {
      const auto add = [this, name](const std::string& value) {
        compress_.refit.push_back(absl::StrCat("refit_", name, "=", value));
      };
      app->add_option_function<std::string>(
             "--refit-" + name, add,
             absl::StrCat("The option refit_", name, "; see `winnow methods`"))
          ->type_name(name == "rate" ? "R" : "N")
          ->check(CLI::Number)
          ->needs(refit);
    }
  }

  void AddGenerate() {
    CLI::App* app =
        Add("generate", "Complete prompts", [this] { Print(GenerateFile(generate_, settings_)); });
    GenerationOptions& options = generate_.options;
    AddModel(app, generate_.model);
    AddSource(app, "--prompts", generate_.prompts, generate_.samples);
    AddCount(app, "--max-new-tokens", options.max_new_tokens, "For each prompt (default 256)");
    app->add_option("--temperature", options.sampling.temperature, "Greedy at 0, the default")
        ->type_name("T");
    app->add_option("--top-p", options.sampling.top_p, "Sample from this much probability")
        ->type_name("P");
    AddCount(app, "--top-k", options.sampling.top_k, "Sample from this many tokens", 0);
    AddCount(app, "--batch", options.batch, "Sequences at once (default 64; 256 on a GPU)");
    CLI::Option* ignore_stop =
        app->add_flag("--ignore-stop", options.ignore_stop, "Go on past stop tokens");
    AddEndOfTurn(app)->excludes(ignore_stop);
    AddOutputFile(app, generate_.out, generate_.force, "The generations, as JSON Lines");
  }

  void AddScore() {
    CLI::App* app = Add("score", "Measure how likely a model finds each row of a file",
                        [this] { Print(ScoreFile(score_, settings_)); });
    AddModel(app, score_.model);
    AddSource(app, "--data", score_.data, score_.samples);
    app->add_option("--reference", score_.reference, "Add KL, JSD and top-1 agreement with it")
        ->type_name("MODEL");
    app->add_flag("--no-prompt", score_.no_prompt, "Score completions without their prompts");
    app->add_flag("--per-token", score_.per_token, "Add every token's values");
    AddCount(app, "--max-length", score_.max_length, "Cut rows to this many tokens");
    AddOutputFile(app, score_.out, score_.force, "The scores, as JSON Lines");
  }

  void AddReport() {
    CLI::App* app = Add("report", "Draw a run's page, tables and figures again, and as PDF",
                        [this] { PrintReport(RedrawReport(report_)); });
    AddReportFlags(app, report_);
  }

  void AddSelftest() {
    AddJson(Add("selftest", "Check every tuned kernel against its plain form", [this] {
      const Json reports = TestKernels();
      Print(reports, FormatKernelReports);
      for (const Json& report : reports) status_ = Get<bool>(report, "passed") ? status_ : 1;
    }));
  }

  CLI::App app_{
      "Prunes or merges the experts of a Mixture-of-Experts model, and measures the damage.",
      "winnow"};
  std::vector<std::pair<CLI::App*, std::function<void()>>> commands_;
  int status_ = 0;

  Context context_ = CurrentContext();
  Settings settings_;
  std::vector<Path> plugins_;
  bool quiet_ = false;
  bool json_ = false;
  bool dry_run_ = false;
  std::string model_;
  Path path_;
  std::string layout_ = "stock";
  RunRequest run_;
  TokenizeRequest tokenize_;
  CalibrateRequest calibrate_;
  CompressRequest compress_;
  GenerateRequest generate_;
  ScoreRequest score_;
  ReportRequest report_;
};

}  // namespace

int RunCommandLine(int argc, char** argv) { return CommandLine().Run(argc, argv); }

}  // namespace winnow
