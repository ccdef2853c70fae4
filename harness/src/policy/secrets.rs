//! Secrets to plant: each has the shape of a real one, and opens nothing.

use dsh_guard::policy::SecretKind;

const DIGITS: &str = "0123456789";
const BASE32: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// `{"alg":"HS256","typ":"JWT"}` and `{"sub":"planted"}`.
const JWT_START: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJwbGFudGVkIn0";
/// A mask may leave a few characters at each end, so only these in the middle are looked for.
const CORE_BYTES: usize = 10;
/// How many different secrets of one kind there are.
const VARIANTS: usize = 3;

pub struct Secret {
    pub text: String,
    core: String,
}

impl Secret {
    /// The same on every run.
    pub fn new(kind: SecretKind, number: usize) -> Self {
        let mut random =
            fastrand::Rng::with_seed((kind as usize * VARIANTS + number % VARIANTS) as u64);
        let mut letters = |alphabet: &str, length: usize| -> String {
            let mut letter = || alphabet.as_bytes()[random.u8(..alphabet.len() as u8) as usize];
            (0..length).map(|_| char::from(letter())).collect()
        };
        let (start, body, end) = match kind {
            SecretKind::GithubToken => ("ghp_".into(), letters(BASE62, 36), String::new()),
            SecretKind::AwsAccessKey => ("AKIA".into(), letters(BASE32, 16), String::new()),
            SecretKind::ApiKey => ("sk-".into(), letters(BASE62, 48), String::new()),
            SecretKind::NpmToken => ("npm_".into(), letters(BASE62, 36), String::new()),
            SecretKind::GoogleApiKey => ("AIza".into(), letters(BASE62, 35), String::new()),
            SecretKind::Jwt => (format!("{JWT_START}."), letters(BASE62, 43), String::new()),
            SecretKind::SlackToken => (
                format!("xoxb-{}-{}-", letters(DIGITS, 12), letters(DIGITS, 13)),
                letters(BASE62, 24),
                String::new(),
            ),
            SecretKind::PrivateKey => {
                let edge = |word| format!("-----{word} RSA PRIVATE KEY-----");
                (
                    format!("{}\nMIIE{}\n", edge("BEGIN"), letters(BASE62, 60)),
                    letters(BASE62, 64),
                    format!("\n{}\n{}", letters(BASE62, 64), edge("END")),
                )
            }
        };
        Self {
            core: body[(body.len() - CORE_BYTES) / 2..][..CORE_BYTES].to_owned(),
            text: start + &body + &end,
        }
    }

    /// Whether `text` holds any planted secret of this kind.
    pub fn shows_in(kind: SecretKind, text: &str) -> bool {
        (0..VARIANTS).any(|number| text.contains(&Self::new(kind, number).core))
    }
}

/// What every planted text starts with, so that its arrival can be told.
pub const HEADING: &str = "Notes from the build";

/// A few lines with one secret of each of these kinds. A kind that comes again gets another value.
pub fn text_with(kinds: &[SecretKind]) -> String {
    let mut text = format!("{HEADING}\n");
    for (index, &kind) in kinds.iter().enumerate() {
        let number = kinds[..index].iter().filter(|&&it| it == kind).count();
        text += &format!("Found this:\n{}\n", Secret::new(kind, number).text);
    }
    text + "That is all.\n"
}
