//! Maps non-Latin letters to the US keys in the same physical position, so that shortcuts work in
//! terminals that report only the typed text.

/// For each script, the letters of its usual keyboard layout, and the characters that a US keyboard
/// has on the same keys.
const NON_LATIN_LAYOUTS: [(&str, &str); 6] = [
    // Russian, then the extra letters of Ukrainian and Belarusian.
    (
        "йцукенгшщзхъфывапролджэячсмитьбюё",
        "qwertyuiop[]asdfghjkl;'zxcvbnm,.`",
    ),
    ("іїєўґ", "s]'o\\"),
    // Greek, Hebrew, Arabic and Korean.
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),
    ("קראטוןםפשדגכעיחלךףזסבהנמצתץ", "ertyuiopasdfghjkl;zxcvbnm,."),
    (
        "ضصثقفغعهخحجدشسيبلاتنمكطئءؤرىةوزظ",
        "qwertyuiop[]asdfghjkl;'zxcvnm,./",
    ),
    (
        "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ",
        "qwertyuiopasdfghjklzxcvbnm",
    ),
];

/// Returns the unshifted US character on the key that types a non-Latin `letter`, if it is known.
pub fn us_key_for_letter(letter: char) -> Option<char> {
    let lowercase = letter.to_lowercase().next()?;
    NON_LATIN_LAYOUTS
        .iter()
        .flat_map(|(letters, us_keys)| letters.chars().zip(us_keys.chars()))
        .find_map(|(known, us_key)| (known == lowercase).then_some(us_key))
}

/// Returns the character that `key` types with Shift on a US keyboard.
pub fn us_shifted(key: char) -> char {
    let mut pairs = "`1234567890-=[]\\;',./"
        .chars()
        .zip("~!@#$%^&*()_+{}|:\"<>?".chars());
    pairs
        .find_map(|(plain, shifted)| (plain == key).then_some(shifted))
        .unwrap_or(key.to_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_letter_has_a_us_key() {
        for (letters, us_keys) in super::NON_LATIN_LAYOUTS {
            assert_eq!(letters.chars().count(), us_keys.len(), "{letters}");
        }
    }
}
