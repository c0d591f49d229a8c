// Templates such as "Question: {{question}}", which put a row's fields into a text.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace winnow {

// Returns `text` with each {{field}} replaced by value_of(field). Throws an InputError unless each
// {{...}} is the plain name of a field.
std::string FillTemplate(std::string_view text,
                         const std::function<std::string(const std::string&)>& value_of);

// Throws the InputError that FillTemplate() would throw for this text.
void CheckFieldTemplate(const std::string& text);

}  // namespace winnow
