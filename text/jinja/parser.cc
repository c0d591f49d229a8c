#include "text/jinja/parser.h"

#include <algorithm>

#include "io/error.h"
#include "text/jinja/expression_parser.h"
#include "text/jinja/lexer.h"
#include "text/jinja/scoping.h"

namespace winnow::jinja {
namespace {

class Parser {
 public:
  Parser(std::string_view source, int& line) : in_(Lex(source, line), line), line_(line) {}

  // Statements up to one of the tags `ends`, whose name is left unread; the last is the block's own
  // end tag. With no `ends`, up to the end of the template.
  Block ParseBlock(std::initializer_list<std::string_view> ends) {
    const int first_line = line_;
    CheckNesting(depth_++);
    Block block;
    while (in_.Peek().kind != Lexeme::kEnd) {
      const Lexeme& lexeme = in_.Take();
      if (lexeme.kind == Lexeme::kOpenTag &&
          std::find(ends.begin(), ends.end(), in_.Peek().spelling) != ends.end()) {
        --depth_;
        return block;
      }
      Statement& statement = block.statements.emplace_back();
      statement.line = lexeme.line;
      if (lexeme.kind == Lexeme::kText) {
        statement.value = {.line = lexeme.line, .value = lexeme.value};
      } else if (lexeme.kind == Lexeme::kOpenOutput) {
        statement.value = in_.ParseTuple();
        in_.Expect("}}");
      } else {
        ParseTag(statement);
        in_.Expect("%}");
      }
    }
    if (std::empty(ends)) return block;
    line_ = first_line;
    throw InputError("'", *std::rbegin(ends), "' is missing");
  }

 private:
  // The rest of the opening tag, and the block after it.
  Block ParseBody(std::initializer_list<std::string_view> ends) {
    in_.Accept(":");
    in_.Expect("%}");
    return ParseBlock(ends);
  }

  // A body that Jinja compiles to a function, from which `break` cannot reach a loop outside.
  Block ParseFunctionBody(std::string_view end) {
    const int loops = std::exchange(loops_, 0);
    Block body = ParseBody({end});
    loops_ = loops;
    in_.Take();
    return body;
  }

  void ParseTag(Statement& statement) {
    const std::string tag = in_.ExpectName();
    if (tag == "if") return ParseIf(statement);
    if (tag == "for") return ParseFor(statement);
    if (tag == "set") return ParseSet(statement);
    if (tag == "macro") return ParseMacro(statement);
    if (tag == "filter") {
      return ParseCapture(statement, in_.ParseFilter(Captured()), "endfilter");
    }
    if (tag == "generation") {  // marks the assistant's text for transformers, and changes none
      statement.kind = Statement::kCapture;
      statement.value = Captured();
      statement.body = ParseFunctionBody("endgeneration");
    } else if (tag == "break" || tag == "continue") {
      if (loops_ == 0) throw InputError("'", tag, "' is outside a loop");
      statement.kind = tag == "break" ? Statement::kBreak : Statement::kContinue;
    } else if (tag.starts_with("end") || tag == "else" || tag == "elif") {
      throw InputError("unexpected '", tag, "'");
    } else {
      Unsupported("the tag '" + tag + "'");
    }
  }

  void ParseIf(Statement& statement) {
    statement.kind = Statement::kIf;
    do {
      Statement& branch = statement.branches.emplace_back();
      branch.value = in_.ParseTuple(/*conditional=*/false);
      branch.body = ParseBody({"elif", "else", "endif"});
    } while (in_.Accept("elif"));
    if (in_.Accept("else")) statement.otherwise = ParseBody({"endif"});
    in_.Take();
  }

  void ParseFor(Statement& statement) {
    statement.kind = Statement::kFor;
    statement.target = in_.ParseTarget();
    in_.Expect("in");
    statement.value = in_.ParseTuple(/*conditional=*/false);
    if (in_.Accept("if")) statement.condition = in_.ParseExpression();
    if (in_.Accept("recursive")) Unsupported("a recursive loop");
    ++loops_;
    statement.body = ParseBody({"else", "endfor"});
    --loops_;
    if (in_.Accept("else")) statement.otherwise = ParseBody({"endfor"});
    in_.Take();
  }

  void ParseSet(Statement& statement) {
    statement.target = in_.ParseTarget();
    if (!in_.Accept("=")) return ParseCapture(statement, Captured(), "endset");
    statement.kind = Statement::kSet;
    statement.value = in_.ParseTuple();
  }

  Expression Captured() const { return in_.Node(Expression::kCaptured, ""); }

  void ParseCapture(Statement& statement, Expression value, std::string_view end) {
    while (in_.Accept("|")) value = in_.ParseFilter(std::move(value));
    statement.kind = Statement::kCapture;
    statement.value = std::move(value);
    statement.body = ParseBody({end});
    in_.Take();
  }

  void ParseMacro(Statement& statement) {
    statement.kind = Statement::kMacro;
    statement.target = in_.Node(Expression::kName, in_.ExpectName());
    in_.Expect("(");
    while (!in_.Accept(")")) {
      if (!statement.parameters.empty()) in_.Expect(",");
      const std::string name = in_.ExpectName();
      statement.parameters.push_back(in_.Accept("=")
                                         ? in_.Node(Expression::kName, name, in_.ParseExpression())
                                         : in_.Node(Expression::kName, name));
    }
    statement.body = ParseFunctionBody("endmacro");
  }

  ExpressionParser in_;
  int& line_;
  int depth_ = 0;
  int loops_ = 0;
};

}  // namespace

Block Parse(std::string_view source, int& line) {
  Block root = Parser(source, line).ParseBlock({});
  FindHiddenVariables(root);
  return root;
}

}  // namespace winnow::jinja
