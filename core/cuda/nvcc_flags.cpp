#include "core/cuda/nvcc_flags.hpp"

#include <deque>

#include "core/text/format.hpp"
#include "core/text/input_error.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

constexpr std::size_t max_words = 1000;

struct Token {
  std::string text;
  /// It follows a comma or is inside brackets or quotes, so it may continue a flag's list of codes.
  bool continues = false;
};

using Tokens = std::deque<Token>;

/// Splits on separators and on `=`. Brackets and quotes only group.
Tokens tokenize(std::string_view text) {
  Tokens tokens;
  bool in_token = false;
  bool grouped = false;
  char previous = ' ';
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '"' || c == '\'') {
      grouped = c == '[' || (c != ']' && !grouped);
    } else if (std::string_view(" \t\n,;=").contains(c)) {
      in_token = false;
      previous = c;
    } else if (c != '\\') {
      if (!in_token) {
        tokens.push_back({.continues = previous == ',' || grouped});
      }
      in_token = true;
      tokens.back().text += c;
    }
  }
  if (tokens.size() > max_words) {
    throw InputError(formatted("the list of archs has more than {} words", max_words));
  }
  return tokens;
}

bool take(Tokens& tokens, std::initializer_list<std::string_view> spellings) {
  if (tokens.empty() || !contains(spellings, tokens.front().text)) {
    return false;
  }
  tokens.pop_front();
  return true;
}

Target take_target(Tokens& tokens, std::string_view after) {
  const std::string word = tokens.empty() ? "" : tokens.front().text;
  const auto target = Target::parse(word);
  if (!target) {
    throw InputError(formatted("expected sm_NN or compute_NN after '{}', not '{}'", after, word),
                     word.starts_with("lto_")
                         ? "LTO-IR does not run by itself; list the archs that the link makes"
                         : "write it as -gencode arch=compute_80,code=sm_80");
  }
  tokens.pop_front();
  return *target;
}

bool can_compile(Arch source, const Target& code) {
  if (code.kind == CodeKind::ptx || source.scope == Arch::Scope::specific) {
    return code.arch == source;
  }
  const bool in_family = source.scope == Arch::Scope::family || code.arch.scope == Arch::Scope::family;
  return code.arch.capability >= source.capability &&
         (!in_family || code.arch.capability.major == source.capability.major);
}

Target compiled_from(Arch source, Target code) {
  if (!can_compile(source, code)) {
    throw InputError(formatted("nvcc cannot make {} from compute_{}", code.text(), source.text()),
                     formatted("write arch=compute_{},code={}", code.arch.text(), code.text()));
  }
  code.source = source;
  // A cubin inherits the suffix: compute_100f with sm_100 gives sm_100f.
  if (code.arch.scope == Arch::Scope::plain) {
    code.arch.scope = source.scope;
  }
  return code;
}

Targets take_codes(Tokens& tokens, const Target& source) {
  if (source.kind != CodeKind::ptx) {
    throw InputError(formatted("with a code list, nvcc needs a virtual arch, not {}", source.text()),
                     formatted("write compute_{}", source.arch.text()));
  }
  Targets targets{compiled_from(source.arch, take_target(tokens, "code"))};
  while (!tokens.empty() && tokens.front().continues && Target::parse(tokens.front().text)) {
    targets.push_back(compiled_from(source.arch, take_target(tokens, "code")));
  }
  return targets;
}

Targets take_gencode(Tokens& tokens) {
  // nvcc takes the two in either order.
  if (!tokens.empty() && tokens.front().text == "code") {
    const auto arch = std::ranges::find(tokens, "arch", &Token::text);
    std::rotate(tokens.begin(), arch, arch + std::min<std::ptrdiff_t>(2, tokens.end() - arch));
  }
  if (take(tokens, {"arch"})) {
    const Target source = take_target(tokens, "arch=");
    if (take(tokens, {"code"})) {
      return take_codes(tokens, source);
    }
  }
  throw InputError("-gencode needs arch= and code=", "write it as -gencode arch=compute_80,code=sm_80");
}

ArchWord take_arch_flag(Tokens& tokens) {
  for (const std::string_view name : {"all", "all-major", "native"}) {
    if (take(tokens, {name})) {
      return {.name = std::string(name)};
    }
  }
  const Target target = take_target(tokens, "-arch");
  if (take(tokens, {"-code", "--gpu-code"})) {
    return {.targets = take_codes(tokens, target)};
  }
  Targets targets{target};
  add_unique(targets, Target::ptx(target.arch));
  // nvcc adds the plain PTX to -arch=sm_90a; CMake's 90a and Torch's 9.0a+PTX do not.
  add_unique(targets, Target::ptx({.capability = target.arch.capability}));
  return {.targets = targets};
}

}  // namespace

std::vector<ArchWord> read_arch_words(std::string_view text) {
  Tokens tokens = tokenize(text);
  std::vector<ArchWord> words;
  while (!tokens.empty()) {
    if (take(tokens, {"-gencode", "--generate-code"}) || tokens.front().text == "arch") {
      words.push_back({.targets = take_gencode(tokens)});
    } else if (take(tokens, {"-arch", "--gpu-architecture"})) {
      words.push_back(take_arch_flag(tokens));
    } else {
      words.push_back({.name = tokens.front().text});
      tokens.pop_front();
    }
  }
  return words;
}

}  // namespace gpumatrix
