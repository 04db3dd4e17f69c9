// Splits CSL text into tokens.
#include "runtime/sim/csl/Syntax.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace tessera::sim {
namespace {

constexpr auto keywords = std::to_array<std::string_view>(
    {"align",  "and",      "anytype",     "asm",    "break",  "comptime", "const",    "continue",
     "else",   "enum",     "export",      "extern", "fn",     "for",      "if",       "inline",
     "layout", "linkname", "linksection", "or",     "packed", "param",    "noinline", "return",
     "struct", "switch",   "task",        "union",  "var",    "volatile", "while"});

/// Longest first.
constexpr auto symbols = std::to_array<std::string_view>(
    {"<<=", ">>=", ".*", "->", "=>", "==", "!=", "<=", ">=", "<<", ">>", "+=", "-=", "*=",
     "/=",  "%=",  "&=", "|=", "^=", "+",  "-",  "*",  "/",  "%",  "&",  "|",  "^",  "~",
     "!",   "=",   "<",  ">",  "(",  ")",  "[",  "]",  "{",  "}",  ",",  ";",  ":",  "."});

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

class Lexer {
public:
  explicit Lexer(const SourceFile &file) : file(file), text(file.text) {
    if (text.starts_with("\xef\xbb\xbf"))
      position = lineStart = 3;
  }

  Token next() {
    skipSpace();
    Token token;
    token.location = here();
    const size_t start = position;
    const char c = peek();
    if (position >= text.size())
      token.kind = Token::Kind::End;
    else if (isDigit(c))
      readNumber(token);
    else if (isWordCharacter(c) || c == '@')
      readWord(token);
    else if (c == '"' || c == '\'')
      readQuoted(token);
    else
      readSymbol(token);
    token.spelling = text.substr(start, position - start);
    return token;
  }

private:
  char peek(size_t ahead = 0) const {
    return position + ahead < text.size() ? text[position + ahead] : '\0';
  }
  Location here() const { return {&file, line, static_cast<int>(position - lineStart) + 1}; }

  void skipWhile(bool (*predicate)(char)) {
    while (predicate(peek()))
      ++position;
  }

  void skipSpace() {
    for (;; ++position) {
      if (peek() == '/' && peek(1) == '/')
        position = std::min(text.find('\n', position), text.size());
      if (peek() == '\n') {
        ++line;
        lineStart = position + 1;
      } else if (peek() != ' ' && peek() != '\t' && peek() != '\r') {
        return;
      }
    }
  }

  void readWord(Token &token) {
    const size_t start = position++;
    skipWhile(isWordCharacter);
    const std::string_view word = text.substr(start, position - start);
    if (word[0] == '@')
      token.kind = Token::Kind::Builtin;
    else if (std::ranges::find(keywords, word) != keywords.end())
      token.kind = Token::Kind::Keyword;
    else
      token.kind = Token::Kind::Identifier;
  }

  void readNumber(Token &token) {
    int base = 10;
    if (peek() == '0' && (peek(1) == 'x' || peek(1) == 'b')) {
      base = peek(1) == 'x' ? 16 : 2;
      position += 2;
    }
    const char *first = text.data() + position;
    const char *limit = text.data() + text.size();
    if (base == 10)
      skipWhile(isDigit);
    const bool isFloat =
        base == 10 && ((peek() == '.' && peek(1) != '*') || peek() == 'e' || peek() == 'E');
    token.kind = isFloat ? Token::Kind::Float : Token::Kind::Integer;
    uint64_t integer = 0;
    const std::from_chars_result result = isFloat ? std::from_chars(first, limit, token.real)
                                                  : std::from_chars(first, limit, integer, base);
    token.integer = integer;
    position = static_cast<size_t>(result.ptr - text.data());
    if (result.ec == std::errc::result_out_of_range)
      throw Failure(token.location, "this number does not fit in 64 bits");
    if (result.ec != std::errc() || isWordCharacter(peek()))
      throw Failure(token.location, "malformed number");
  }

  char readEscape() {
    constexpr std::string_view letters = "ntr0\\'\"";
    constexpr std::array meanings = {'\n', '\t', '\r', '\0', '\\', '\'', '"'};
    if (const size_t found = letters.find(peek()); found != std::string_view::npos) {
      ++position;
      return meanings[found];
    }
    uint8_t code = 0;
    const std::array digits = {peek(1), peek(2)};
    if (peek() != 'x' ||
        std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end())
      throw Failure(here(), "unknown escape sequence");
    position += 3;
    return static_cast<char>(code);
  }

  void readQuoted(Token &token) {
    const char quote = text[position++];
    while (peek() != quote) {
      if (position >= text.size() || peek() == '\n')
        throw Failure(token.location, "this quotation is not closed");
      const char c = text[position++];
      token.text += c == '\\' ? readEscape() : c;
    }
    ++position;
    token.kind = quote == '"' ? Token::Kind::String : Token::Kind::Integer;
    if (quote == '"')
      return;
    if (token.text.size() != 1)
      throw Failure(token.location, "a character literal holds exactly one byte");
    token.integer = static_cast<unsigned char>(token.text[0]);
  }

  void readSymbol(Token &token) {
    const std::string_view rest = text.substr(position);
    if (rest.starts_with("/*"))
      throw Failure(here(), "CSL has no block comments; use '//'");
    const auto *symbol = std::ranges::find_if(symbols, [&](auto s) { return rest.starts_with(s); });
    if (symbol == symbols.end())
      throw Failure(here(), std::isprint(static_cast<unsigned char>(rest[0])) != 0
                                ? concat("unexpected character '", rest[0], "'")
                                : "unexpected byte; outside comments and strings, CSL is ASCII");
    token.kind = Token::Kind::Symbol;
    position += symbol->size();
  }

  const SourceFile &file;
  std::string_view text;
  size_t position = 0, lineStart = 0;
  int line = 1;
};

} // namespace

std::vector<Token> tokenize(const SourceFile &file) {
  Lexer lexer(file);
  std::vector<Token> tokens;
  while (tokens.empty() || tokens.back().kind != Token::Kind::End)
    tokens.push_back(lexer.next());
  return tokens;
}

} // namespace tessera::sim
