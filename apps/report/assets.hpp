// Text files that are compiled into the program; cmake/embed.cmake makes their definitions.
#pragma once

#include <string_view>

namespace phaseline::app::assets {

extern const std::string_view report_html;
extern const std::string_view report_css;
extern const std::string_view charts_js;
extern const std::string_view report_js;
extern const std::string_view starter_yaml;

}  // namespace phaseline::app::assets
