#include "text/jinja/scoping.h"

#include <set>

namespace winnow::jinja {
namespace {

// The names that one scope mentions, those of the scopes within it aside.
class Mentions {
 public:
  Mentions(Block& block, const Mentions* outer) : block_(block), outer_(outer) {}

  void Read(const Expression& expression) {
    if (expression.kind == Expression::kName) names_.insert(expression.name);
    for (const Expression& operand : expression.operands) Read(operand);
  }

  // Goes through the scope's own statements, and then through the scopes within.
  void Analyze() {
    Visit(block_, /*conditional=*/false);
    for (Statement* statement : nested_) {
      Mentions inner(statement->body, this);
      if (statement->kind == Statement::kFor) {
        inner.Read(*statement->target);
        inner.names_.insert("loop");
        Mentions(statement->otherwise, this).Analyze();
      }
      for (const Expression& parameter : statement->parameters) inner.Read(parameter);
      inner.Analyze();
    }
  }

 private:
  bool Knows(const std::string& name) const {
    return names_.contains(name) || (outer_ != nullptr && outer_->Knows(name));
  }

  void Write(const Expression& target, bool conditional) {
    if (target.kind == Expression::kTuple) {
      for (const Expression& part : target.operands) Write(part, conditional);
    } else if (target.kind == Expression::kName && !conditional && !Knows(target.name)) {
      block_.hidden.push_back(target.name);
    }
    Read(target);
  }

  void Visit(Block& block, bool conditional) {
    for (Statement& statement : block.statements) {
      const Statement::Kind kind = statement.kind;
      Read(statement.value);
      if (statement.target && kind != Statement::kFor) Write(*statement.target, conditional);
      if (kind == Statement::kFor || kind == Statement::kCapture || kind == Statement::kMacro) {
        nested_.push_back(&statement);
      } else if (kind == Statement::kIf) {
        for (Statement& branch : statement.branches) {
          Read(branch.value);
          Visit(branch.body, /*conditional=*/true);
        }
        Visit(statement.otherwise, /*conditional=*/true);
      }
    }
  }

  Block& block_;
  const Mentions* outer_;
  std::set<std::string> names_;
  std::vector<Statement*> nested_;
};

}  // namespace

void FindHiddenVariables(Block& root) { Mentions(root, nullptr).Analyze(); }

}  // namespace winnow::jinja
