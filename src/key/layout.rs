//! Where the letters of other scripts lie on a keyboard, for terminals that report only the text.

/// The letters of each script's usual layout, and what a US keyboard has in the same places.
const NON_LATIN_LAYOUTS: [(&str, &str); 6] = [
    // Russian, then what Ukrainian and Belarusian have of their own.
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

/// What the key that types `letter` has on a US keyboard, without Shift.
pub fn us_key_for_letter(letter: char) -> Option<char> {
    let lowercase = letter.to_lowercase().next()?;
    NON_LATIN_LAYOUTS
        .iter()
        .flat_map(|(letters, us_keys)| letters.chars().zip(us_keys.chars()))
        .find_map(|(known, us_key)| (known == lowercase).then_some(us_key))
}

/// What a US keyboard makes of a key with Shift.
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
