#include "text/jinja/expression_parser.h"

#include <algorithm>

#include "io/error.h"

namespace winnow::jinja {
namespace {

// From the loosest binding to the tightest.
enum Level { kOr, kAnd, kNot, kCompare, kSum, kConcat, kProduct, kSign };

constexpr std::pair<std::string_view, Level> kOperators[] = {
    {"or", kOr},      {"and", kAnd},    {"==", kCompare}, {"!=", kCompare},
    {"<", kCompare},  {"<=", kCompare}, {">", kCompare},  {">=", kCompare},
    {"in", kCompare}, {"+", kSum},      {"-", kSum},      {"~", kConcat},
    {"*", kProduct},  {"/", kProduct},  {"//", kProduct}, {"%", kProduct},
};

bool IsOperator(const Lexeme& lexeme, int level) {
  return std::any_of(std::begin(kOperators), std::end(kOperators), [&](const auto& row) {
    return row.second == level && row.first == lexeme.spelling;
  });
}

}  // namespace

ExpressionParser::ExpressionParser(std::vector<Lexeme> lexemes, int& line)
    : lexemes_(std::move(lexemes)), line_(line) {}

const Lexeme& ExpressionParser::Peek(size_t ahead) const {
  return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& ExpressionParser::Take() {
  const Lexeme& lexeme = Peek();
  line_ = lexeme.line;
  ++next_;
  return lexeme;
}

bool ExpressionParser::Sees(std::string_view spelling, size_t ahead) const {
  return Peek(ahead).spelling == spelling;
}

bool ExpressionParser::Accept(std::string_view spelling) {
  if (!Sees(spelling)) return false;
  Take();
  return true;
}

void ExpressionParser::Expect(std::string_view spelling) {
  if (!Accept(spelling)) Unexpected(Concat("'", spelling, "'"));
}

std::string ExpressionParser::ExpectName() {
  if (Peek().kind != Lexeme::kName) Unexpected("a name");
  return Take().spelling;
}

void ExpressionParser::Unexpected(std::string_view wanted) {
  const Lexeme& found = Take();
  throw InputError("expected ", wanted, ", found ",
                   found.kind == Lexeme::kString ? "a string" : "'" + found.spelling + "'");
}

void ExpressionParser::Attach(Expression& node, Expression operand) {
  node.depth = std::max(node.depth, operand.depth + 1);
  CheckNesting(node.depth);
  node.operands.push_back(std::move(operand));
}

Expression ExpressionParser::Literal(Value value) const {
  return {.kind = Expression::kLiteral, .line = line_, .value = std::move(value)};
}

bool ExpressionParser::MoreItems(std::string_view closer, bool first) {
  if (!first && !Accept(",")) {
    Expect(closer);
    return false;
  }
  return !Accept(closer);
}

Expression ExpressionParser::ParseExpression(bool conditional) {
  const Recursion recursion;
  Expression node = ParseOperators(kOr);
  while (conditional && Accept("if")) {
    Expression condition = ParseOperators(kOr);
    Expression otherwise =
        Accept("else") ? ParseExpression() : Literal(Value::Undefined("the 'if' has no 'else'"));
    node = Node(Expression::kConditional, "", std::move(condition), std::move(node),
                std::move(otherwise));
  }
  return node;
}

Expression ExpressionParser::ParseTuple(bool conditional) {
  Expression first = ParseExpression(conditional);
  if (!Sees(",")) return first;
  Expression tuple = Node(Expression::kTuple, "", std::move(first));
  while (Accept(",") && !Sees(")") && !Sees("}}") && !Sees("%}")) {
    Attach(tuple, ParseExpression(conditional));
  }
  return tuple;
}

Expression ExpressionParser::ParseTarget() {
  const Recursion recursion;
  Expression tuple = Node(Expression::kTuple, "");
  do {
    if (!tuple.operands.empty() && Sees(")")) break;
    Expression target;
    if (Accept("(")) {
      target = ParseTarget();
      Expect(")");
    } else {
      target = Node(Expression::kName, ExpectName());
      if (Accept(".")) {
        target = Node(Expression::kAttribute, "", std::move(target));
        target.value = Value::String(ExpectName());
      }
    }
    if (tuple.operands.empty() && !Sees(",")) return target;
    Attach(tuple, std::move(target));
  } while (Accept(","));
  return tuple;
}

Expression ExpressionParser::ParseOperators(int level) {
  const Recursion recursion;
  if (level == kCompare) return ParseComparison();
  if (level == kSign) return ParseUnary(/*with_filters=*/true);
  if (level == kNot && Accept("not")) return Node(Expression::kUnary, "not", ParseOperators(kNot));
  Expression node = ParseOperators(level + 1);
  while (IsOperator(Peek(), level)) {
    const std::string& symbol = Take().spelling;
    node = Node(level < kNot ? Expression::kLogical : Expression::kArithmetic, symbol,
                std::move(node));
    Attach(node, ParseOperators(level + 1));
  }
  return node;
}

Expression ExpressionParser::ParseComparison() {
  const auto compares = [&] {
    return IsOperator(Peek(), kCompare) || (Sees("not") && Sees("in", 1));
  };
  Expression left = ParseOperators(kSum);
  if (!compares()) return left;
  Expression chain = Node(Expression::kComparison, "", std::move(left));
  while (compares()) {
    std::string symbol = Accept("not") ? "not " : "";
    symbol += Take().spelling;
    Attach(chain, Node(Expression::kLabelled, symbol, ParseOperators(kSum)));
  }
  return chain;
}

Expression ExpressionParser::ParseUnary(bool with_filters) {
  const Recursion recursion;
  Expression node;
  if (Sees("-") || Sees("+")) {
    node = Node(Expression::kUnary, Take().spelling);
    Attach(node, ParseUnary(/*with_filters=*/false));
  } else {
    node = ParsePostfix(ParsePrimary());
  }
  while (with_filters && (Sees("|") || Sees("is"))) {
    node = Take().spelling == "|" ? ParseFilter(std::move(node)) : ParseTest(std::move(node));
  }
  if (Accept("**")) Unsupported("the operator '**'");
  return node;
}

Expression ExpressionParser::ParsePrimary() {
  if (Accept("true") || Accept("True")) return Literal(Value::Bool(true));
  if (Accept("false") || Accept("False")) return Literal(Value::Bool(false));
  if (Accept("none") || Accept("None")) return Literal({});
  if (Peek().kind == Lexeme::kName) return Node(Expression::kName, Take().spelling);
  if (Peek().kind == Lexeme::kNumber) return Literal(Take().value);
  if (Peek().kind != Lexeme::kString) return ParseBracketed();
  std::string text;
  while (Peek().kind == Lexeme::kString) text += Take().value.text();
  return Literal(Value::String(std::move(text)));
}

Expression ExpressionParser::ParseBracketed() {
  if (Accept("(")) {
    Expression inner = Sees(")") ? Node(Expression::kTuple, "") : ParseTuple();
    Expect(")");
    return inner;
  }
  const bool is_dict = Accept("{");
  if (!is_dict && !Accept("[")) Unexpected("an expression");
  Expression node = Node(is_dict ? Expression::kDict : Expression::kList, "");
  while (MoreItems(is_dict ? "}" : "]", node.operands.empty())) {
    Attach(node, ParseExpression());
    if (!is_dict) continue;
    Expect(":");
    Attach(node, ParseExpression());
  }
  return node;
}

Expression ExpressionParser::ParsePostfix(Expression node) {
  while (Sees("(") || Sees("[") || Sees(".")) {
    const char opener = Take().spelling[0];
    if (opener == '(') {
      node = ParseArguments(Node(Expression::kCall, "", std::move(node)));
    } else if (opener == '[') {
      node = ParseSubscript(std::move(node));
    } else if (Peek().kind == Lexeme::kNumber) {
      node = Node(Expression::kItem, "", std::move(node), Literal(Take().value));
    } else {
      node = Node(Expression::kAttribute, "", std::move(node));
      node.value = Value::String(ExpectName());
    }
  }
  return node;
}

Expression ExpressionParser::ParseSubscript(Expression owner) {
  Expression node = Node(Expression::kItem, "", std::move(owner));
  Attach(node, Sees(":") ? Literal({}) : ParseTuple());
  if (Sees(":")) {
    node.kind = Expression::kSlice;
    while (node.operands.size() < 4) {
      Attach(node, Accept(":") && !Sees(":") && !Sees("]") ? ParseExpression() : Literal({}));
    }
  }
  Expect("]");
  return node;
}

Expression ExpressionParser::ParseFilter(Expression input) {
  Expression node = Node(Expression::kFilter, ExpectName(), std::move(input));
  if (Accept("(")) return ParseArguments(std::move(node));
  return node;
}

Expression ExpressionParser::ParseTest(Expression input) {
  const bool negated = Accept("not");
  Expression node = Node(Expression::kTest, ExpectName(), std::move(input));
  const Lexeme::Kind next = Peek().kind;
  if (Accept("(")) {
    node = ParseArguments(std::move(node));
  } else if (next == Lexeme::kString || next == Lexeme::kNumber || Sees("[") || Sees("{") ||
             (next == Lexeme::kName && !Sees("else") && !Sees("or") && !Sees("and"))) {
    Attach(node, ParsePostfix(ParsePrimary()));
  }
  if (negated) return Node(Expression::kUnary, "not", std::move(node));
  return node;
}

Expression ExpressionParser::ParseArguments(Expression node) {
  while (MoreItems(")", node.operands.size() == 1)) {
    const bool spread = Sees("*") || Sees("**");
    if (spread || (Peek().kind == Lexeme::kName && Sees("=", 1))) {
      const std::string& label = Take().spelling;
      if (!spread) Take();
      Attach(node, Node(Expression::kLabelled, label, ParseExpression()));
    } else if (node.operands.back().kind == Expression::kLabelled) {
      Unexpected("a keyword argument");
    } else {
      Attach(node, ParseExpression());
    }
  }
  return node;
}

}  // namespace winnow::jinja
