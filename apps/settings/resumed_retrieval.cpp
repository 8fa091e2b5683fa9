#include "apps/settings/retrieval_settings.hpp"

namespace phaseline::app {

void keep_defaults_begun_with(const Words& record, const RetrievalDefaults& defaults, const Field& settings) {
  const auto recorded = [&](const std::string& key) {
    const std::string start = key + " = ";
    const auto line =
        std::ranges::find_if(record, [&](const std::string& one) { return one.starts_with(start); });
    return line == record.end() ? "" : line->substr(start.size());
  };
  const std::string method = recorded("method");
  if ((method != "ctf" && method != "nonlinear") || !recorded("level_background").empty() ||
      settings["level_background"])
    return;
  settings["level_background"].set("false");
  if (method == "ctf") return;
  const auto keep = [&](const char* key) {
    if (!settings[key] && !recorded(key).empty()) settings[key].set(recorded(key));
  };
  keep("iterations");
  if (!defaults.psf_fwhm) keep("psf_fwhm");
  // A watch records no size.
  if (recorded("padding") != "none" && !recorded("padded_size").starts_with('0')) keep("padded_size");
}

}  // namespace phaseline::app
