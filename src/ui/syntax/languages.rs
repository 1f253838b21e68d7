//! The highlighting rules of each supported language.

use super::TokenKind;

/// The opening text, closing text and token kind of a comment or string that may span lines.
type BlockDelimiters = (&'static str, &'static str, TokenKind);

/// The highlighting rules of one language, or of a family of similar ones.
pub struct Language {
    /// The language's names, file extensions and extensionless file names, separated by spaces.
    pub names: &'static str,
    /// The keywords, separated by spaces. Empty for a data format, whose keys are highlighted
    /// instead.
    pub keywords: &'static str,
    /// Whether keywords match in any case, as in SQL.
    pub ignores_case: bool,
    /// The markers that start a comment that runs to the end of the line.
    pub line_comments: &'static [&'static str],
    /// The comments and strings that may span lines.
    pub blocks: &'static [BlockDelimiters],
    /// The ASCII characters that delimit a single-line string.
    pub quotes: &'static str,
}

const C_BLOCK_COMMENT: BlockDelimiters = ("/*", "*/", TokenKind::Comment);
const C_COMMENT_AND_BACKTICK_STRING: &[BlockDelimiters] =
    &[C_BLOCK_COMMENT, ("`", "`", TokenKind::String)];

const C_LIKE_DEFAULTS: Language = Language {
    names: "",
    keywords: "",
    ignores_case: false,
    line_comments: &["//"],
    blocks: &[C_BLOCK_COMMENT],
    quotes: "\"'",
};
const HASH_COMMENT_DEFAULTS: Language = Language {
    line_comments: &["#"],
    blocks: &[],
    ..C_LIKE_DEFAULTS
};

pub static LANGUAGES: &[Language] = &[
    Language {
        names: "rust rs",
        keywords: "as async await break const continue crate dyn else enum extern fn for if \
            impl in let loop match mod move mut pub ref return self static struct super \
            trait type unsafe use where while",
        quotes: "\"",
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "python py pyi",
        keywords: "and as assert async await break case class continue def del elif else except \
            finally for from global if import in is lambda match nonlocal not or pass \
            raise return self try while with yield",
        blocks: &[
            ("\"\"\"", "\"\"\"", TokenKind::String),
            ("'''", "'''", TokenKind::String),
        ],
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "javascript typescript js jsx mjs cjs ts tsx mts vue svelte",
        keywords: "as async await break case catch class const continue default delete do else \
            enum export extends finally for from function if implements import in \
            instanceof interface let new of private protected public readonly return \
            static super switch this throw try type typeof var void while yield",
        blocks: C_COMMENT_AND_BACKTICK_STRING,
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "go golang",
        keywords: "break case chan const continue default defer else fallthrough for func go \
            goto if import interface map package range return select struct switch type \
            var",
        blocks: C_COMMENT_AND_BACKTICK_STRING,
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "c h cc cpp cxx hpp c++ m mm",
        keywords: "auto bool break case catch char class const constexpr continue default \
            define delete do double else endif enum extern float for goto if ifdef \
            ifndef include inline int long namespace new nullptr private protected \
            public return short signed sizeof static struct switch template this throw \
            try typedef typename union unsigned using virtual void volatile while",
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "java kotlin kt kts scala groovy gradle csharp cs dart",
        keywords: "abstract async await bool boolean break case catch class const continue def \
            default do double else enum extends final finally for foreach fun if \
            implements import in int interface internal is long namespace new object \
            override package private protected public record return sealed static string \
            super switch this throw throws try using val var void when while",
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "swift",
        keywords: "as async await break case catch class continue default defer do else enum \
            extension for func guard if import in init let private protocol public \
            return self static struct switch throw throws try var where while",
        quotes: "\"",
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "zig",
        keywords: "break catch comptime const continue defer else enum errdefer error fn for if \
            inline orelse pub return struct switch test try union var while",
        quotes: "\"",
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "php",
        keywords: "abstract as break case catch class const continue default echo else elseif \
            extends final finally fn for foreach function if implements interface match \
            namespace new private protected public return static switch throw trait try \
            use while",
        line_comments: &["//", "#"],
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "ruby rb rake gemfile rakefile",
        keywords: "and begin break case class def do else elsif end ensure for if in module \
            next not or raise require rescue return self super then unless until when \
            while yield",
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "elixir ex exs",
        keywords: "alias case cond def defmacro defmodule defp defstruct do else end fn for if \
            import in raise require rescue try unless use when with",
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "shell sh bash zsh fish console makefile mk",
        keywords: "case do done elif else end esac exit export fi for function if in local \
            return set then until while",
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "dockerfile containerfile",
        keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR",
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "lua",
        keywords: "and break do else elseif end for function if in local not or repeat return \
            then until while",
        line_comments: &["--"],
        blocks: &[("--[[", "]]", TokenKind::Comment)],
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "haskell hs elm",
        keywords: "case class data deriving do else if import in instance let module newtype of \
            then type where",
        line_comments: &["--"],
        blocks: &[("{-", "-}", TokenKind::Comment)],
        quotes: "\"",
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "sql",
        keywords: "add all alter and as by case column create default delete distinct drop else \
            end exists foreign from group having in index inner insert into is join key \
            left limit not null on or order primary references select set table then \
            union unique update values when where with",
        line_comments: &["--"],
        ignores_case: true,
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "toml yaml yml ini cfg conf env tf hcl nix",
        ..HASH_COMMENT_DEFAULTS
    },
    Language {
        names: "json jsonc jsonl",
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "css scss less",
        line_comments: &[],
        ..C_LIKE_DEFAULTS
    },
    Language {
        names: "html htm xml svg",
        line_comments: &[],
        blocks: &[("<!--", "-->", TokenKind::Comment)],
        quotes: "\"",
        ..HASH_COMMENT_DEFAULTS
    },
];
