//! Takes across a reload, or a link, what serde cannot write by itself, such as a moment or a descriptor.
//! Mark such a field `#[serde(with = "carry")]`, and one that is made anew `#[serde(skip)]`.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

pub trait Carried: Sized {
    type Packed: Serialize + DeserializeOwned;

    fn pack(&self) -> Result<Self::Packed>;
    fn unpack(packed: Self::Packed) -> Result<Self>;
}

pub fn serialize<T: Carried, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    value.pack().map_err(ser::Error::custom)?.serialize(to)
}

pub fn deserialize<'de, T: Carried, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::unpack(T::Packed::deserialize(from)?).map_err(de::Error::custom)
}

/// A few words for each pane, which are never freed.
impl Carried for &'static str {
    type Packed = String;

    fn pack(&self) -> Result<String> {
        Ok((*self).to_owned())
    }

    fn unpack(words: String) -> Result<Self> {
        Ok(words.leak())
    }
}

impl<T: Carried> Carried for Option<T> {
    type Packed = Option<T::Packed>;

    fn pack(&self) -> Result<Self::Packed> {
        self.as_ref().map(T::pack).transpose()
    }

    fn unpack(packed: Self::Packed) -> Result<Self> {
        packed.map(T::unpack).transpose()
    }
}

impl<A: Carried, B: Carried> Carried for (A, B) {
    type Packed = (A::Packed, B::Packed);

    fn pack(&self) -> Result<Self::Packed> {
        Ok((self.0.pack()?, self.1.pack()?))
    }

    fn unpack((first, second): Self::Packed) -> Result<Self> {
        Ok((A::unpack(first)?, B::unpack(second)?))
    }
}

/// For the plain half of a pair.
macro_rules! as_it_is {
    ($($plain:ty),*) => {$(
        impl Carried for $plain {
            type Packed = Self;

            fn pack(&self) -> Result<Self> {
                Ok(self.clone())
            }

            fn unpack(plain: Self) -> Result<Self> {
                Ok(plain)
            }
        }
    )*};
}

as_it_is!(String, super::Uptime);

impl<T: Carried> Carried for Vec<T> {
    type Packed = Vec<T::Packed>;
    fn pack(&self) -> Result<Self::Packed> {
        self.iter().map(T::pack).collect()
    }

    fn unpack(packed: Self::Packed) -> Result<Self> {
        packed.into_iter().map(T::unpack).collect()
    }
}
