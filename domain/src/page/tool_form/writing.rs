//! From a tool's arguments to the texts of its form.

use serde_json::Value;

use super::{Argument, Form, Shape};
use crate::mcp::tool::typed_argument;

/// A longer list stays in the JSON view.
const MAX_ITEMS: usize = 200;

/// Gives how many values it could show, or nothing if `value` is not such an object.
pub fn write_object(
    members: &[Argument],
    key: &str,
    value: &Value,
    form: &mut Form,
) -> Option<usize> {
    let object = value.as_object()?;
    let mut shown = 0;
    for member in members {
        match (member.name.as_ref().map_or(Some(value), |name| object.get(name)), &member.shape) {
            (Some(given), Shape::Constant(constant)) if given != constant => return None,
            (Some(given), _) => shown += write(member, &member.key(key), given, form).unwrap_or(0),
            (None, _) => {}
        }
    }
    Some(shown)
}

fn write(argument: &Argument, key: &str, value: &Value, form: &mut Form) -> Option<usize> {
    match &argument.shape {
        Shape::Text => form.add(key, value.as_str()?),
        Shape::Typed(schema) => {
            let text = Argument::as_typed(value);
            form.add(
                key,
                Some(text)
                    .filter(|text| typed_argument(key, schema, text).as_ref() == Ok(value))?,
            );
        }
        Shape::Choice(choices) => form.add(
            key,
            Argument::as_choice(choices.iter().find(|choice| *choice == value)?, choices),
        ),
        Shape::Constant(_) => {}
        Shape::Object(members) => return write_object(members, key, value, form),
        Shape::List(item) => {
            for (number, each) in
                value.as_array().filter(|items| items.len() <= MAX_ITEMS)?.iter().enumerate()
            {
                form.add(&Argument::numbers(key), number.to_string());
                write(item, &Argument::numbered(key, &number.to_string()), each, form);
            }
        }
        // The alternative that shows most of the value is the one that was meant.
        Shape::OneOf(options) => {
            let tries = options.iter().enumerate().rev().filter_map(|(number, option)| {
                let mut own = Form::default();
                own.add(&Argument::numbers(key), number.to_string());
                let shown =
                    write(option, &Argument::numbered(key, &number.to_string()), value, &mut own)?;
                (shown > 0).then_some((shown, own))
            });
            let (shown, own) = tries.max_by_key(|(shown, _)| *shown)?;
            form.0.extend(own.0);
            return Some(shown);
        }
    }
    Some(1)
}
