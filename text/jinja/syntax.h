#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/jinja/value.h"

// A parsed template.
namespace winnow::jinja {

struct Expression {
  // The comments list the operands.
  enum Kind {
    kLiteral,  // `value`
    kName,     // `name`
    kList,
    kTuple,
    kDict,         // key, value, key, value, ...
    kAttribute,    // owner; the attribute's name is `value`
    kItem,         // owner, key
    kSlice,        // owner, start, stop, step
    kCall,         // callee, arguments...
    kFilter,       // input, arguments...; `name`
    kTest,         // input, arguments...; `name`
    kUnary,        // operand; `name` is not, - or +
    kArithmetic,   // left, right; `name` is the operator
    kLogical,      // left, right; `name` is `and` or `or`
    kComparison,   // left, then a kLabelled for each operator
    kConditional,  // condition, then, else
    kLabelled,     // operand; `name` is an argument's keyword, * or **, or a comparison's operator
    kCaptured,     // the output of a kCapture statement's body
  };

  Kind kind = kLiteral;
  int line = 0;
  int depth = 0;
  std::string name;
  Value value;
  std::vector<Expression> operands;
};

struct Statement;

struct Block {
  std::vector<Statement> statements;
  // The variables that are undefined when the block's scope opens, whatever the caller passed.
  std::vector<std::string> hidden;
};

struct Statement {
  enum Kind {
    kOutput,   // `value`
    kIf,       // the `body` of the first of `branches` whose `value` is true, or `otherwise`
    kFor,      // for `target` in `value` if `condition`: `body`, or `otherwise`
    kSet,      // `target` = `value`
    kCapture,  // `value`, made from the output of `body`, goes to `target`, or else is output
    kMacro,    // `target`(`parameters`): `body`
    kBreak,
    kContinue,
  };

  Kind kind = kOutput;
  int line = 0;
  std::optional<Expression> target;  // a kName, a namespace's kAttribute, or a kTuple of targets
  Expression value;
  std::optional<Expression> condition;
  std::vector<Expression> parameters;  // each a kName, whose operand is its default if it has one
  std::vector<Statement> branches;
  Block body;
  Block otherwise;
};

}  // namespace winnow::jinja
