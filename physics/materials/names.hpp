// What materials are called.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace phaseline {

/// For what xraylib returns.
template <auto Free, class T>
auto owned(T* pointer) {
  return std::unique_ptr<T, decltype(Free)>(pointer, Free);
}

struct CommonName {
  const char* name;
  /// A formula, or a NIST name if there is no density.
  const char* composition;
  double density_g_cm3;
};

/// In any letter case.
std::optional<CommonName> find_common_name(const std::string& name);
/// Zero if `name` is neither the symbol nor the name of an element.
int atomic_number_of(const std::string& name);
/// NIST's own name for that one, or for the one compound that has just these words but for those in brackets:
/// "soft tissue" is "Tissue, Soft (ICRP)". Empty if there is none.
std::string find_nist_name(const std::string& name);

/// The common names, elements and NIST compounds with a word that begins as each word of `text` does.
std::vector<std::string> search_materials(const std::string& text);
/// For a name that is not known: "did you mean ...".
std::string suggest_material(const std::string& name);

}  // namespace phaseline
