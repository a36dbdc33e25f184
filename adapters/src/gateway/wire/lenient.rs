//! Values that are read in one pass, and count as absent if they are of an unexpected type.
//!
//! A `RawValue` would be as forgiving, but its text is scanned twice when it is made and again when it is used.

use std::{borrow::Cow, fmt, marker::PhantomData, ops::Deref};

use clawmcp_domain::bridge::ThreadId;
use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Number, value::RawValue};

/// A string, a number or a flag.
#[derive(Default)]
pub enum Field<'a> {
    #[default]
    Absent,
    Text(Cow<'a, str>),
    Number(Number),
    Flag(bool),
}

/// A struct, or its default.
#[derive(Default)]
pub struct Object<T>(pub T);

/// A string, or a list whose items are left as text.
#[derive(Default)]
pub struct TextOrList<'a> {
    pub text: Option<Cow<'a, str>>,
    pub items: Vec<&'a RawValue>,
}

/// What a type makes of each kind of JSON value. By default it passes over the value.
trait Lenient<'de>: Default {
    fn of_field(_: Field<'de>) -> Self {
        Self::default()
    }

    fn of_list<A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Self::default())
    }

    fn of_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(object).map(|_| Self::default())
    }
}

impl<'de: 'a, 'a> Lenient<'de> for Field<'a> {
    fn of_field(field: Field<'de>) -> Self {
        field
    }
}

impl<'de, T: Deserialize<'de> + Default> Lenient<'de> for Object<T> {
    fn of_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        T::deserialize(MapAccessDeserializer::new(object)).map(Self)
    }
}

impl<'de: 'a, 'a> Lenient<'de> for TextOrList<'a> {
    fn of_field(field: Field<'de>) -> Self {
        Self {
            text: if let Field::Text(text) = field { Some(text) } else { None },
            items: Vec::new(),
        }
    }

    fn of_list<A: SeqAccess<'de>>(mut list: A) -> Result<Self, A::Error> {
        let items =
            std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>()?;
        Ok(Self { text: None, items })
    }
}

struct AnyValue<T>(PhantomData<T>);

impl<'de, T: Lenient<'de>> Visitor<'de> for AnyValue<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<T, E> {
        Ok(T::of_field(Field::Flag(flag)))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        Ok(T::of_field(Field::Number(number.into())))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<T, E> {
        Ok(T::of_field(Field::Number(number.into())))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<T, E> {
        Ok(T::of_field(Number::from_f64(number).map_or(Field::Absent, Field::Number)))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<T, E> {
        Ok(T::of_field(Field::Text(text.into())))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        Ok(T::of_field(Field::Text(text.to_owned().into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
        T::of_list(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<T, A::Error> {
        T::of_object(object)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Field<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue(PhantomData))
    }
}

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue(PhantomData))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for TextOrList<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue(PhantomData))
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub fn object<'a, T: Deserialize<'a> + Default>(json: &'a RawValue) -> T {
    serde_json::from_str::<Object<T>>(json.get()).unwrap_or_default().0
}

impl Field<'_> {
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn is(&self, word: &str) -> bool {
        self.as_str() == Some(word)
    }

    pub fn flag(&self) -> Option<bool> {
        if let Self::Flag(flag) = self { Some(*flag) } else { None }
    }

    pub fn whole_number(&self) -> Option<u64> {
        if let Self::Number(number) = self { number.as_u64() } else { None }
    }

    fn trimmed(&self) -> Option<&str> {
        Some(self.as_str()?.trim()).filter(|text| !text.is_empty())
    }

    /// A string, trimmed, unless it is blank.
    pub fn text(&self) -> Option<String> {
        self.trimmed().map(str::to_owned)
    }

    /// A string or an integer.
    pub fn id<T: for<'t> From<&'t str>>(&self) -> Option<T> {
        match self {
            // A number that was too long for an integer has lost digits, and would name someone else.
            Self::Number(number) => (!number.is_f64()).then(|| T::from(&number.to_string())),
            _ => self.trimmed().map(T::from),
        }
    }

    pub fn thread(&self) -> Option<ThreadId> {
        Some(ThreadId { is_number: matches!(self, Self::Number(_)), ..self.id()? })
    }
}
