// The types that options have.
#pragma once

#include <algorithm>

#include "apps/settings/options.hpp"

namespace phaseline::app {

/// So that a row can say `required` or `stated`.
using enum Presence;

/// Finer than any parameter is known, and coarser than the rounding of a change of unit.
inline constexpr int shown_digits = 12;

Type<bool> boolean();
Type<int> whole(int low, int high);
Type<double> number(Bounds bounds = any_value);
Type<std::uint64_t> seed();
Type<std::string> text(std::string placeholder = "NAME");
/// A file that a document names, and that moves with it.
Form path_form(std::string placeholder = "FILE");
/// A path as it was written.
Type<Path> path_as_given(std::string placeholder);
/// Only Python may leave out one that is required, to have the results in memory.
Option output_option(std::optional<Path>& output, std::string placeholder, std::string help,
                     Presence presence);
/// The positional EXPERIMENT of a command.
Option experiment_option(DocumentSource& experiment);
/// The path of an experiment file, or a dict of its keys.
Type<DocumentSource> experiment_source();
/// Values with dotted keys: a dict, or texts such as `usage` shows.
Type<std::vector<Node>> assignments(const std::string& flag, const std::string& usage);
/// For a value that can only be read once something else is known.
Type<Field> deferred(Form form);

template <class Quantity>
Type<Quantity> quantity(Bounds bounds = any_value);
/// A unit on its own: "um".
template <class Quantity>
Type<Quantity> unit();

/// One length for both axes, "1um,2um", or {x: 1 um, y: 2 um}. With a `pixel`, "1.5 px" works too.
Type<Lengths> lengths(Bounds bounds, std::optional<Lengths> pixel = {});
/// {x: 1 um, z: 2 um} or [1 um, 0 um, 2 um]; what is left out is zero.
Type<Point> point();
/// One positive length for all three axes, or one for each.
Type<Point> box_size();
/// "WIDTHxHEIGHT" in pixels; if `may_be_square`, one number serves for both.
Type<Extent> extent(bool may_be_square);
/// One whole number for both axes, or {x: 200, y: 4}.
Type<Extent> per_axis(int low, int high);
/// "X,Y,WIDTH,HEIGHT" in pixels.
Type<Region> region();

/// A word is read in any case, and with '_' for '-'.
std::string plain_word(std::string_view word);

template <class T>
struct Choice {
  std::string word;
  T value;
};

/// A later word for the same value is an alias, which is accepted but not offered.
template <class T>
Type<T> one_of(const std::vector<Choice<T>>& choices) {
  const auto show = [choices](const T& value) {
    const auto found = std::ranges::find(choices, value, &Choice<T>::value);
    return found != choices.end() ? found->word : "";
  };
  Words offered;
  for (const Choice<T>& choice : choices) {
    if (show(choice.value) == choice.word) offered.push_back(choice.word);
  }
  const auto read = [choices, offered](const Field& field) -> T {
    for (const Choice<T>& choice : choices) {
      if (plain_word(choice.word) == plain_word(field.text())) return choice.value;
    }
    field.fail(quote(field.text()), " is not one of ", join(offered, ", "));
  };
  return {{.kind = Form::Kind::word, .placeholder = "NAME", .words = offered}, read, show};
}

/// Of values that name_of() spells.
template <class T, class Values>
Type<T> one_named(const Values& values) {
  std::vector<Choice<T>> choices;
  choices.reserve(std::size(values));
  for (const T& value : values) choices.push_back({std::string(name_of(value)), value});
  return one_of(choices);
}

/// One of these words, spelt exactly so. The empty one stands for the default.
Type<std::string> word(const Words& words);

/// Any real type, by NumPy's name.
Type<PixelType> real_pixel_type();

/// `word` stands for no value: "auto" or "none".
template <class T>
Type<std::optional<T>> or_word(const std::string& word, const Type<T>& type) {
  return {either({type.form, {.kind = Form::Kind::word, .words = {word}}}),
          [word, read = type.read](const Field& field) -> std::optional<T> {
            if (field.is(word)) return std::nullopt;
            try {
              return read(field);
            } catch (const InputError& error) {
              throw InputError(error.what(), "; or write ", word);
            }
          },
          [word, show = type.show](const std::optional<T>& value) { return value ? show(*value) : word; }};
}

}  // namespace phaseline::app
