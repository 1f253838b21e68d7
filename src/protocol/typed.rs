//! Ties each command to the type of its answer.
//!
//! On the wire, and in a window's buttons, a command is a variant of an enum and an answer is an
//! [`Answer`]. The `commands!` macro also makes a struct of each command. Code that sends or handles
//! that struct deals in the answer's own type, so the compiler checks it.

use super::{Answer, Fault};

/// A command in its struct form, which names the type of its answer.
pub trait Request: Into<Self::Table> {
    /// The command enum that has this request as a variant.
    type Table;
    type Answer: AnswerType;
}

/// The code that carries out one command.
pub trait Handle<R: Request> {
    fn handle(self, request: R) -> impl Future<Output = Result<R::Answer, Fault>>;
}

/// A type that a command can answer with.
pub trait AnswerType: Sized {
    fn into_answer(self) -> Answer;

    /// Extracts the value, or returns `None` if the answer is of another type.
    fn from_answer(answer: Answer) -> Option<Self>;
}

impl AnswerType for () {
    fn into_answer(self) -> Answer {
        Answer::Done
    }

    fn from_answer(answer: Answer) -> Option<Self> {
        matches!(answer, Answer::Done).then_some(())
    }
}

impl<T: AnswerType> AnswerType for Option<T> {
    fn into_answer(self) -> Answer {
        self.map_or(Answer::Done, T::into_answer)
    }

    fn from_answer(answer: Answer) -> Option<Self> {
        match answer {
            Answer::Done => Some(None),
            other => T::from_answer(other).map(Some),
        }
    }
}

/// For a command that wraps another, and so answers as that one does.
impl AnswerType for Answer {
    fn into_answer(self) -> Answer {
        self
    }

    fn from_answer(answer: Answer) -> Option<Self> {
        Some(answer)
    }
}

/// Declares an enum of commands, and a module with a struct for each.
///
/// A row is `Name -> AnswerType;`, with `(a: A, b: B)` or `{ a: A }` after the name if it has
/// arguments. A row that wraps another command ends in `-> Answer, as field;`.
macro_rules! commands {
    (
        $(#[$attribute:meta])*
        enum $table:ident, mod $module:ident {$(
            $(#[$doc:meta])*
            $name:ident $(($($item:ident: $item_type:ty),*))? $({$($(#[$field_attribute:meta])* $field:ident: $field_type:ty),*})?
                -> $answer:ty $(, as $inner:ident)?;
        )*}
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum $table {$(
            $(#[$doc])*
            $name $(($($item_type),*))? $({$($(#[$field_attribute])* $field: $field_type),*})?
        ),*}

        #[doc = concat!("Each [`", stringify!($table), "`] as a struct.")]
        pub mod $module {
            #[allow(unused_imports, reason = "some tables name no type")]
            use super::*;
            $(
                $(#[$doc])*
                pub struct $name {
                    $($(pub $item: $item_type,)*)?
                    $($(pub $field: $field_type,)*)?
                }
            )*
        }

        $(
            impl Request for $module::$name {
                type Table = $table;
                type Answer = $answer;
            }

            impl From<$module::$name> for $table {
                fn from($module::$name { $($($item,)*)? $($($field,)*)? }: $module::$name) -> Self {
                    Self::$name $(($($item),*))? $({$($field),*})?
                }
            }
        )*

        impl $table {
            /// Has `handler` carry out the command.
            pub async fn dispatch<H>(self, handler: H) -> Result<Answer, Fault>
            where
                $(H: Handle<$module::$name>,)*
            {
                match self {$(
                    Self::$name $(($($item),*))? $({$($field),*})? => {
                        let request = $module::$name { $($($item,)*)? $($($field,)*)? };
                        handler.handle(request).await.map(AnswerType::into_answer)
                    }
                )*}
            }

            /// Returns the answer if it has this command's answer type. A remote machine could send any
            /// type.
            #[allow(unused_variables, reason = "only a wrapped command is looked at")]
            pub fn accept(&self, answer: Answer) -> Option<Answer> {
                match self {$(
                    Self::$name $(($($item),*))? $({$($field),*})? => {
                        $(let answer = $inner.accept(answer)?;)?
                        <$answer>::from_answer(answer).map(AnswerType::into_answer)
                    }
                )*}
            }
        }
    };
}

pub(super) use commands;
