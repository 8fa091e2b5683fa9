// Option tables. A row binds a key to a member, and gives its type, range and help; the member's own value is
// the default. The YAML reader, flags, help, Python keywords, schema, sweeps and resume record all read rows.
#pragma once

#include <functional>

#include "apps/settings/field.hpp"

namespace phaseline::app {

struct Key;

/// What a value looks like, for those who describe it without reading it.
struct Form {
  enum class Kind { boolean, whole, number, text, path, word, list, map, dictionary, either, anything };

  Kind kind = Kind::anything;
  /// In the help: "LENGTH".
  std::string placeholder = {};
  Bounds bounds = {};
  /// A regular expression that a text must match.
  std::string pattern = {};
  /// Those that a word may be, or that the keys of a dictionary may not.
  Words words = {};
  /// The entry of a list or a dictionary, or the alternatives.
  std::vector<Form> parts = {};
  /// Of a map. A function, since a group of bodies holds bodies.
  std::function<std::vector<Key>()> keys = {};
  /// Under which the schema defines it once; a form that contains itself needs one.
  std::string name = {};
};

struct Key {
  std::string name;
  Form form;
  std::string help;
  /// Its default, where that says something. These two are set in the keys of a map.
  std::string usual = {};
  bool is_required = false;
};

template <class T>
struct Type {
  Form form;
  std::function<T(const Field&)> read;
  /// As `read` takes it. Only a type whose default is stated or recorded needs it.
  std::function<std::string(const T&)> show = {};
};

/// A row lives no longer than the member that it is bound to.
struct Option : Key {
  /// `member` is a T, or an optional one.
  template <class Member, class T>
  Option(std::string key, Member& member, Type<T> type, std::string purpose,
         Presence need = Presence::optional)
      : Option(std::move(key), std::move(type.form), nullptr, std::move(purpose), need) {
    read = [&member, parse = std::move(type.read)](const Field& field) { member = parse(field); };
    may_be_off = std::is_same_v<Member, std::optional<bool>>;
    if (!type.show) return;
    show = [&member, write = std::move(type.show)]() -> std::string {
      if constexpr (std::is_same_v<Member, T>) {
        return write(member);
      } else {
        return member ? write(*member) : "";
      }
    };
  }

  /// For a value that is more than one member. With no `action`, the key is read elsewhere.
  Option(std::string key, Form shape, std::function<void(const Field&)> action, std::string purpose,
         Presence need = Presence::optional);

  /// A stated default that is no value of the member, such as "1 px".
  Option or_else(const std::string& text) &&;
  /// A flag that is spelt in its own way: "INPUT", "-o,--output". Python names it by hand.
  Option spelt(std::string spelling) &&;
  /// How an output records it, if not by its key and its value. An empty text is left out.
  Option recorded_as(std::string key, std::function<std::string()> value) &&;
  /// As an argument, it takes these keys out of a file's settings: they say the same in another way.
  Option displacing(Words keys) &&;

  std::function<void(const Field&)> read;
  std::function<std::string()> show;
  Presence presence;
  /// Asked once the rows before it have been read. If it says no, the key "has no effect without" `needs`.
  std::function<bool()> applies;
  std::string needs;
  std::string record_key;
  std::function<std::string()> record;
  Words displaces;
  /// Its heading in the help.
  std::string group;
  std::string flag;
  bool is_in_python = true;
  /// A switch whose default depends on other settings has a flag for each way.
  bool may_be_off = false;
};

using Options = std::vector<Option>;

Option option_for(const Parameter& parameter);
Options operator+(Options first, Options second);
Options only_if(const std::function<bool()>& applies, const std::string& needs, Options rows);
Options grouped(const std::string& heading, Options rows);
Options command_line_only(Options rows);
/// For values that bear on the result only through others that are recorded.
Options unrecorded(Options rows);

/// Rows with the same keys, help and defaults, which only put their values into `given`.
Options as_arguments(const Options& settings, Node& given);

Words names_of(const Options& rows);
/// A name, and its keys in a column beside it.
std::string help_line(std::string name, const Options& rows);
/// Fails on a key that no row has.
void check_keys(const Field& section, const Options& rows);
void read_option(const Field& field, const Option& row);
/// Checks the keys, reads the rows in their order, and writes the stated defaults into the document.
void read_options(const Field& section, const Options& rows);

/// For flags and keywords: it reads those that are given, and leaves the keys of other tables alone.
void read_arguments(Node& arguments, const Options& rows);

/// True for a switch that is on by default, whose flag is --no-KEY.
bool turns_off(const Option& row);
/// "--pixel-size", or the row's own spelling.
std::string flag_of(const Option& row);
/// The row as those who describe it see it.
Key key_of(const Option& row);
Form map_form(const Options& rows);
Form list_form(Form entry);
Form dictionary_form(Form entry);
/// The first alternative gives the placeholder.
Form either(const std::vector<Form>& alternatives);
Form one_or_many(const Form& entry);
Form named(std::string name, Form form);

/// A map whose rows are bound to members of the enclosing table's object.
Option nested(std::string key, const Options& rows, std::string help, Presence presence = Presence::optional);

/// A map that makes one T. `rows_of` binds rows to it.
template <class T, class Rows>
Type<T> map_of(Rows rows_of, const T& defaults = {}) {
  const auto keys = [rows_of, defaults] {
    T value = defaults;
    return map_form(std::invoke(rows_of, value)).keys();
  };
  const auto read = [rows_of, defaults](const Field& field) {
    T value = defaults;
    read_options(field, std::invoke(rows_of, value));
    return value;
  };
  return {{.kind = Form::Kind::map, .keys = keys}, read};
}

/// A list, or one value alone. As a flag it may be repeated.
template <class T>
Type<std::vector<T>> list_of(const Type<T>& entry) {
  return {one_or_many(entry.form), [read = entry.read](const Field& field) {
            std::vector<T> values;
            for (const Field& item : field.items()) values.push_back(read(item));
            return values;
          }};
}

/// The form itself, or each of its alternatives.
std::vector<Form> alternatives_of(const Form& form);
/// The forms that the value at a dotted key may take within `form`.
std::vector<Form> forms_at(const Form& form, const std::string& dotted_key);

}  // namespace phaseline::app
