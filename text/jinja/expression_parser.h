#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

namespace winnow::jinja {

// A place in a template's lexemes, and the grammar of expressions.
class ExpressionParser {
 public:
  // `line` follows the parser, and so is the place of any InputError.
  ExpressionParser(std::vector<Lexeme> lexemes, int& line);

  const Lexeme& Peek(size_t ahead = 0) const;
  const Lexeme& Take();
  // These three match a name, a symbol or a delimiter by its spelling.
  bool Sees(std::string_view spelling, size_t ahead = 0) const;
  bool Accept(std::string_view spelling);
  void Expect(std::string_view spelling);
  std::string ExpectName();

  // `conditional` allows `a if b else c` outside brackets.
  Expression ParseExpression(bool conditional = true);
  // An expression, or several with commas between them.
  Expression ParseTuple(bool conditional = true);
  // What `set` and `for` assign to.
  Expression ParseTarget();
  // `name(arguments)`, after the bar.
  Expression ParseFilter(Expression input);

  // A node on the present line.
  template <typename... Operands>
  Expression Node(Expression::Kind kind, std::string name, Operands... operands) const {
    Expression node{.kind = kind, .line = line_, .name = std::move(name)};
    (Attach(node, std::move(operands)), ...);
    return node;
  }

 private:
  static void Attach(Expression& node, Expression operand);
  [[noreturn]] void Unexpected(std::string_view wanted);
  Expression Literal(Value value) const;
  // Whether another item follows in a list that `closer` ends. Takes the comma, or the closer.
  bool MoreItems(std::string_view closer, bool first);

  // Operators that bind at least as tightly as `level`.
  Expression ParseOperators(int level);
  Expression ParseComparison();
  Expression ParseUnary(bool with_filters);
  Expression ParsePrimary();
  Expression ParseBracketed();
  Expression ParsePostfix(Expression node);
  Expression ParseSubscript(Expression owner);
  Expression ParseTest(Expression input);
  // Adds what follows the opening parenthesis to the node's operands.
  Expression ParseArguments(Expression node);

  std::vector<Lexeme> lexemes_;
  size_t next_ = 0;
  int& line_;
};

}  // namespace winnow::jinja
