#include "cli/flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

namespace winnow {
namespace {

constexpr const char* kDataHelp = "A file, a folder, a glob, or a Hugging Face data set";

// How the data that `data` names is read.
void AddReading(CLI::App* app, CLI::Option* data, DataSpec& spec) {
  const auto name_field = [&spec](const std::string& field, const std::string& column) {
    if (!spec.fields.emplace(field, column).second)
      throw CLI::ValidationError("--field", absl::StrCat("'", field, "' takes only one column"));
  };
  for (CLI::Option* option :
       {app->add_option("--subset", spec.subset, "Of a data set, on the hub or in a folder")
            ->type_name("NAME"),
        app->add_option("--split", spec.split, "Of that subset (default train)")->type_name("NAME"),
        app->add_option(
               "--format", spec.format,
               "json, csv, tsv, parquet, arrow, lines or documents (default: by extension)")
            ->type_name("NAME"),
        AddPairs(app, "--field", "FIELD=COLUMN", name_field,
                 "The column that holds a field, as in text=body; may be repeated"),
        AddCount(app, "--first", spec.first, "Read only the first N rows")}) {
    option->needs(data)->group("Reading data");
  }
}

}  // namespace

CLI::Validator WholeNumber(uint64_t least, uint64_t most) {
  const auto check = [least, most](std::string& text) -> std::string {
    uint64_t value = 0;
    if (!absl::SimpleAtoi(text, &value) || value < least || value > most) {
      return absl::StrCat("expected a whole number from ", least, " to ", most, ", not '", text,
                          "'");
    }
    text = std::to_string(value);  // CLI11 would read 010 as octal
    return "";
  };
  return {check, ""};
}

CLI::Option* AddPairs(CLI::App* app, const std::string& flag, const std::string& form,
                      const std::function<void(const std::string&, const std::string&)>& set,
                      const std::string& help) {
  const auto add = [=](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == text.npos || equals == 0) {
      throw CLI::ValidationError(flag, absl::StrCat("expected ", form, ", not '", text, "'"));
    }
    set(text.substr(0, equals), text.substr(equals + 1));
  };
  return app->add_option(flag)->description(help)->each(add)->take_all()->type_name(form);
}

void AddModel(CLI::App* app, std::string& model) {
  app->add_option("MODEL", model, "A folder, or a Hugging Face name ORG/NAME[@REVISION]")
      ->required();
}

void AddSource(CLI::App* app, const std::string& flag, DataSpec& spec, int& samples) {
  AddReading(app, app->add_option(flag, spec.path, kDataHelp)->type_name("DATA")->required(), spec);
  AddCount(app, "--samples", samples, "Use this many, drawn by the seed (default all)");
}

CLI::Option* AddData(CLI::App* app, DataOptions& options) {
  CLI::Option* data =
      app->add_option("--data", options.data,
                      "Files, folders, globs, Hugging Face data sets, `self` or `self:broad`")
          ->type_name("DATA");
  AddReading(app, data, options.reading);
  AddCount(app, "--samples", options.samples,
           "Sequences from each (default all; 64 for plain self)")
      ->needs(data);
  AddCount(app, "--max-length", options.max_length, "Their tokens (default 2048; 256 for self)")
      ->needs(data);
  app->add_flag("--pack", options.pack, "Join the rows into sequences of that length")->needs(data);
  return data;
}

void AddReportFlags(CLI::App* app, ReportRequest& request) {
  const auto repeated = [&](const char* flag, std::vector<std::string>& values, const char* form,
                            const std::string& help) {
    app->add_option(flag, values, help + "; may be repeated")
        ->type_name(form)
        ->allow_extra_args(false);
  };
  app->add_option("RUN_DIR", request.run, "A run's folder")->required();
  app->add_option("--methods", request.methods, "Show only these, in this order")
      ->type_name("METHOD");
  repeated("--rename", request.renames, "METHOD=LABEL", "What tables and figures call a method");
  const auto add_scores = [&request](const std::vector<std::string>& paths) {
    for (const std::string& path : paths) request.scores.push_back({path});
  };
  app->add_option_function<std::vector<std::string>>(
         "--scores", add_scores,
         "An outside grader's rows of variant, id and score, or a folder of lm_eval's logs; may be "
         "repeated")
      ->type_name("DATA")
      ->allow_extra_args(false);
  repeated("--max-kl", request.max_kl, "[SOURCE=]KL", "A limit for shipping");
  repeated("--min-accuracy-kept", request.min_accuracy_kept, "[SOURCE=]SHARE",
           "Another, such as 95%");
  app->add_option("--out", request.out,
                  "A folder for this report (default RUN_DIR, or with --methods RUN_DIR/selection)")
      ->type_name("DIR");
}

}  // namespace winnow
