//! Enums with one fixed spelling in output, read back in any letter case.

/// Declares an enum with `ALL`, `as_str`, `Display`, `FromStr`, serde and a JSON Schema.
/// Variants are ordered as written.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, schemars::JsonSchema)]
        pub(crate) enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant),+ }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),+];

            pub(crate) fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> std::result::Result<Self, String> {
                let matches = |value: &Self| value.as_str().eq_ignore_ascii_case(text.trim());
                Self::ALL.iter().copied().find(matches).ok_or_else(|| {
                    format!("`{text}` is not one of {}", [$($text),+].join(", ").to_lowercase())
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                $crate::model::text::deserialize_parsed(from, str::parse)
            }
        }
    };
}

pub(crate) use named_enum;
