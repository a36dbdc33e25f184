use serde_json::Value;

/// How `$include` combines two values: objects merge, arrays join, and otherwise `later` wins.
pub fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, value) in later {
                merge(earlier.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(earlier), Value::Array(later)) => earlier.extend(later),
        (earlier, later) => *earlier = later,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn objects_merge_arrays_join_and_the_later_scalar_wins() {
        let mut value = json!({"a": {"x": 1, "list": [1]}, "b": 1});
        super::merge(&mut value, json!({"a": {"y": 2, "list": [2]}, "b": {"c": 3}}));
        assert_eq!(value, json!({"a": {"x": 1, "list": [1, 2], "y": 2}, "b": {"c": 3}}));
    }
}
