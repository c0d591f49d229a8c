#include "experiments/card/model_card.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <yaml-cpp/yaml.h>

#include "checkpoint/plan/export.h"
#include "checkpoint/plan/mtp_plan.h"
#include "checkpoint/plan/plan_file.h"
#include "experiments/card/public_text.h"
#include "io/build.h"
#include "io/front_matter.h"
#include "io/progress.h"
#include "io/units.h"
#include "report/paper/table_text.h"
#include "report/plot/escape.h"

namespace winnow {
namespace {

// The hub's metadata that compression leaves true. The original's benchmarks, data sets and own
// base model are not among them.
constexpr std::array kInherited = {"license",           "license_name", "license_link",
                                   "language",          "pipeline_tag", "extra_gated_heading",
                                   "extra_gated_prompt"};

Json InheritedMetadata(const Path& card) {
  Json metadata = Json::object();
  try {
    const YAML::Node root = YAML::Load(card.empty() ? "" : ReadFrontMatter(card).value_or(""));
    for (const char* key : kInherited) {
      if (!root.IsMap() || !root[key]) continue;
      if (root[key].IsScalar()) metadata[key] = root[key].Scalar();
      if (root[key].IsSequence()) metadata[key] = root[key].as<std::vector<std::string>>();
    }
  } catch (const YAML::Exception& error) {
    Warn(Concat(card, ":", error.mark.line + 1, ": cannot read the card's metadata (", error.msg,
                "), so add the licence to the export's ", kCardFile, " yourself"));
  }
  return metadata;
}

std::string FrontMatterOf(Json metadata, const std::string& hub_name, Layout layout) {
  if (!hub_name.empty()) metadata["base_model"] = hub_name.substr(0, hub_name.find('@'));
  if (layout == Layout::kStock) metadata["library_name"] = "transformers";
  metadata["tags"] = {"moe", "compressed", "winnow"};
  std::string text = "---\n";
  for (const auto& [key, value] : metadata.items())
    text += Concat(key, ": ", DumpLine(value), "\n");
  return text + "---\n";
}

// "16", or "12 to 20" where the layers differ.
std::string ExpertsPerLayer(const Variant& variant) {
  std::vector<size_t> counts;
  for (const auto& [layer, plan] : variant.plan().layers) counts.push_back(plan.experts.size());
  const auto [least, most] = std::ranges::minmax(counts);
  return least == most ? Concat(least) : Concat(least, " to ", most);
}

std::string AboutMtp(const Variant& variant) {
  const MtpExport mtp(variant);
  if (!mtp.why_dropped.empty())
    return "\nThe original's layers for multi-token prediction are dropped, and not counted "
           "above.\n";
  if (!mtp.kept) return "";
  std::string text =
      Concat("\nIts block for multi-token prediction takes another ",
             FormatBytes(mtp.Bytes(variant.checkpoint())),
             mtp.cut ? ", and is cut to the same shape." : ", and is the original's.");
  const Json& agreement = Member(variant.plan().provenance, "mtp_agreement");
  if (agreement.is_object() && Member(agreement, "before").is_number() &&
      Member(agreement, "after").is_number()) {
    absl::StrAppendFormat(&text,
                          " On calibration text, %.1f%% of its drafts are the model's likeliest "
                          "token (the original: %.1f%%).",
                          100 * Get<double>(agreement, "after"),
                          100 * Get<double>(agreement, "before"));
  }
  return text + "\n";
}

std::string SizeTable(const Variant& variant, Layout layout, const Variant& original) {
  const WeightSize before = original.Size(Layout::kCompact);
  const WeightSize after = variant.Size(layout);
  std::string text = MarkdownTable(
      {{"", "Original", "This model"},
       {"Distinct experts in a layer", ExpertsPerLayer(original), ExpertsPerLayer(variant)},
       {"Neurons in an expert", Concat(original.width()), Concat(variant.width())},
       {"Parameters", FormatCount(before.parameters), FormatCount(after.parameters)},
       {"Parameters that a token uses", FormatCount(before.active_parameters),
        FormatCount(after.active_parameters)},
       {"Weights", FormatBytes(before.bytes), FormatBytes(after.bytes)}});
  if (layout == Layout::kCompact) {
    text += "\nIt is in winnow's compact layout, which no other program loads.\n";
  } else if (variant.Size(Layout::kCompact).bytes < after.bytes) {
    text +=
        "\nEach merged expert is stored once for each of its sources, so merging saves no space "
        "here.\n";
  }
  return text + AboutMtp(variant);
}

// A plan that was written by hand may have anything under these keys.
std::string Shown(const Json& value) {
  return EscapeMarkdown(
      PublicMethod(value.is_string() ? value.get<std::string>() : DumpLine(value)));
}

std::string SourcesIn(const Json& sources) {
  std::vector<std::string> items;
  for (const Json& source : sources.is_array() ? sources : Json::array()) {
    if (!source.is_object()) continue;
    const Json& weight = Member(source, "weight");
    items.push_back(Concat(Shown(Member(source, "name")), " (", Shown(Member(source, "tokens")),
                           " tokens", weight.is_null() ? "" : ", weight " + Shown(weight), ")"));
  }
  return items.empty() ? "none is recorded" : absl::StrJoin(items, ", ");
}

std::string MethodList(const Json& provenance) {
  const Json& method = Member(provenance, "method");
  std::string text = Concat(
      "- Method: ",
      method.is_null() || method == "plan" ? "a plan that records none" : Shown(method), "\n");
  if (const Json& remarks = Member(provenance, "remarks"); !remarks.is_null())
    text += Concat("- Its choices: ", Shown(remarks), "\n");
  text += Concat("- Calibration data: ", SourcesIn(Member(provenance, "calibration")), "\n");
  for (const auto& [name, record] : provenance.items()) {
    if (record.is_object() && record.contains("data"))
      text += Concat("- Data of the ", Shown(name), ": ", SourcesIn(record["data"]), "\n");
  }
  return text + Concat("- Written by winnow ", Version(), "\n");
}

}  // namespace

std::string ModelCard(const Variant& variant, Layout layout, const NamedModel& original,
                      const CardSections& sections) {
  const Path& source = variant.checkpoint().folder();
  const Path own_card = CardIn(source);
  const std::string hub_name = HubNameOf(original.name());
  const std::string name = PublicModelName(original.name());
  const Json metadata = InheritedMetadata(own_card);
  std::vector<std::string> again = {"winnow", "compress", name, "--plan",
                                    Concat("THIS_FOLDER/", kPlanFile)};
  if (layout == Layout::kCompact) again.insert(again.end(), {"--layout", "compact"});
  again.insert(again.end(), {"--out", "again"});
  return Concat(
      FrontMatterOf(metadata, hub_name, layout), "\n# ", EscapeMarkdown(name), ", compressed\n\n",
      "This is ", EscapeMarkdown(name),
      " with fewer or smaller experts. **It is not the original, and the original's benchmark "
      "results do not hold for it.** The original's licence still applies.",
      own_card.empty() ? ""
                       : Concat(" Its card is kept as [", EscapeMarkdown(KeptCardName(source)),
                                "](", KeptCardName(source), ")."),
      "\n\n## Size\n\n", SizeTable(variant, layout, variant.Unchanged()), "\n## Method\n\n",
      MethodList(variant.plan().provenance),
      "\nCompression keeps what its calibration data uses, so expect more damage on other kinds of "
      "text.\n",
      "\n## Measured results\n\n",
      sections.measured.empty() ? "None: this checkpoint has not been evaluated.\n"
                                : sections.measured,
      "\n## Making it again\n\n", sections.recipe, sections.recipe.empty() ? "" : "\n",
      "The plan in this folder gives the same weights from the original, with no data:\n\n",
      CodeBlock("sh", ShellCommand(again)));
}

}  // namespace winnow
