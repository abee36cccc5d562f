//! The subset of SQL that `--where` takes: its grammar.
//!
//! ```text
//! condition = all {OR all}            all = term {AND term}
//! term      = NOT term | ( condition ) | operand [test]
//! test      = (= | <> | != | < | <= | > | >=) operand | IS [NOT] NULL
//!           | [NOT] (IN (operand, ...) | BETWEEN operand AND operand | LIKE 'text' | ILIKE 'text')
//! operand   = name | "quoted name" | 'text' | number | TRUE | FALSE | NULL | (DATE | TIMESTAMP) 'text'
//! ```

use crate::run::limits::FILTER_DEPTH;

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Compare(Operand, Comparison, Operand),
    IsNull(Operand),
    Like { text: Operand, pattern: String, any_case: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Column(String),
    /// Text, a date or a boolean, which is read as the type of what it is compared with.
    Text(String),
    Number(String),
    Null,
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Word(String),
    QuotedName(String),
    Text(String),
    Number(String),
    Symbol(&'static str),
}

const SYMBOLS: [&str; 11] = ["<=", ">=", "<>", "!=", "==", "=", "<", ">", "(", ")", ","];
const KEYWORDS: [&str; 8] = ["and", "or", "not", "in", "is", "like", "ilike", "between"];

impl Condition {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = tokens(text)?;
        tokens.reverse();
        let mut parser = Parser { tokens };
        let condition = parser.any(0)?;
        if parser.tokens.is_empty() { Ok(condition) } else { Err(parser.expected("AND, OR or the end")) }
    }

    /// The names of the columns that it reads.
    pub(crate) fn columns(&self) -> Vec<&str> {
        let operands = match self {
            Self::Any(parts) | Self::All(parts) => return parts.iter().flat_map(Self::columns).collect(),
            Self::Not(inner) => return inner.columns(),
            Self::Compare(left, _, right) => vec![left, right],
            Self::IsNull(operand) | Self::Like { text: operand, .. } => vec![operand],
        };
        operands
            .into_iter()
            .filter_map(|operand| if let Operand::Column(name) = operand { Some(name.as_str()) } else { None })
            .collect()
    }

    fn negated(self, negate: bool) -> Self {
        if negate { Self::Not(self.into()) } else { self }
    }
}

fn tokens(text: &str) -> Result<Vec<Token>, String> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let numeric =
            rest.trim_start_matches(['-', '+']).trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        let (token, length) = if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            (Token::Symbol(symbol), symbol.len())
        } else if first == '\'' || first == '"' {
            let (text, length) = unquoted(rest, first).ok_or(format!("a {first} is not closed"))?;
            (if first == '"' { Token::QuotedName(text) } else { Token::Text(text) }, length)
        } else if numeric {
            let (_, length) =
                fast_float2::parse_partial::<f64, _>(rest).map_err(|_| format!("cannot read the number at {rest}"))?;
            (Token::Number(rest[..length].into()), length)
        } else if first.is_alphabetic() || first == '_' {
            let length = rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(rest.len());
            (Token::Word(rest[..length].into()), length)
        } else {
            return Err(format!("'{first}' has no meaning here; put names in double quotes and text in single quotes"));
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// The text inside the quotes that `source` starts with, where a doubled quote is one, and the bytes it took.
fn unquoted(source: &str, quote: char) -> Option<(String, usize)> {
    let (mut text, mut at) = (String::new(), 1);
    loop {
        let end = at + source[at..].find(quote)?;
        text.push_str(&source[at..end]);
        if !source[end + 1..].starts_with(quote) {
            return Some((text, end + 1));
        }
        text.push(quote);
        at = end + 2;
    }
}

struct Parser {
    /// The next one last.
    tokens: Vec<Token>,
}

impl Parser {
    /// Takes the next token if it is this keyword or symbol.
    fn take(&mut self, wanted: &str) -> bool {
        let matches = |token: &mut Token| match token {
            Token::Word(word) => word.eq_ignore_ascii_case(wanted),
            Token::Symbol(symbol) => *symbol == wanted,
            _ => false,
        };
        self.tokens.pop_if(matches).is_some()
    }

    fn need(&mut self, wanted: &str) -> Result<(), String> {
        if self.take(wanted) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.last() {
            Some(Token::Word(text) | Token::QuotedName(text) | Token::Text(text) | Token::Number(text)) => {
                format!("expected {what} before {text}")
            }
            Some(Token::Symbol(symbol)) => format!("expected {what} before {symbol}"),
            None => format!("expected {what} at the end"),
        }
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = vec![item(self)?];
        while self.take(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn any(&mut self, depth: usize) -> Result<Condition, String> {
        self.separated("OR", |parser| parser.separated("AND", |parser| parser.term(depth)).map(Condition::All))
            .map(Condition::Any)
    }

    fn term(&mut self, depth: usize) -> Result<Condition, String> {
        if depth > FILTER_DEPTH {
            return Err(format!("it nests deeper than the limit of {FILTER_DEPTH} levels"));
        } else if self.take("NOT") {
            return Ok(self.term(depth + 1)?.negated(true));
        } else if self.take("(") {
            let inner = self.any(depth + 1)?;
            return self.need(")").map(|()| inner);
        }
        let left = self.operand()?;
        let compare = |comparison, right| Condition::Compare(left.clone(), comparison, right);
        use Comparison::*;
        let comparisons = [
            ("=", Equal),
            ("==", Equal),
            ("<>", Unequal),
            ("!=", Unequal),
            ("<", Less),
            ("<=", AtMost),
            (">", Greater),
            (">=", AtLeast),
        ];
        if let Some((_, comparison)) = comparisons.into_iter().find(|(symbol, _)| self.take(symbol)) {
            return Ok(compare(comparison, self.operand()?));
        } else if self.take("IS") {
            let negate = self.take("NOT");
            return self.need("NULL").map(|()| Condition::IsNull(left.clone()).negated(negate));
        }
        let negate = self.take("NOT");
        let test = if self.take("IN") {
            self.need("(")?;
            let choices = self.separated(",", |parser| Ok(compare(Equal, parser.operand()?)))?;
            self.need(")").map(|()| Condition::Any(choices))?
        } else if self.take("BETWEEN") {
            let least = compare(AtLeast, self.operand()?);
            self.need("AND")?;
            Condition::All(vec![least, compare(AtMost, self.operand()?)])
        } else if let Some(word) = ["LIKE", "ILIKE"].into_iter().find(|word| self.take(word)) {
            match self.operand()? {
                Operand::Text(pattern) => Condition::Like { text: left.clone(), pattern, any_case: word == "ILIKE" },
                _ => return Err(format!("{word} needs a pattern in single quotes")),
            }
        } else if negate {
            return Err(self.expected("IN, BETWEEN or LIKE"));
        } else {
            compare(Equal, Operand::Text("true".into()))
        };
        Ok(test.negated(negate))
    }

    fn operand(&mut self) -> Result<Operand, String> {
        let error = self.expected("a column or a value");
        Ok(match self.tokens.pop() {
            Some(Token::Text(text)) => Operand::Text(text),
            Some(Token::Number(number)) => Operand::Number(number),
            Some(Token::QuotedName(name)) => Operand::Column(name),
            Some(Token::Word(word)) => match (word.to_lowercase().as_str(), self.tokens.last()) {
                (_, Some(Token::Symbol("("))) if !KEYWORDS.contains(&word.to_lowercase().as_str()) => {
                    return Err(format!("functions such as {word}() are not supported"));
                }
                ("date" | "timestamp", Some(Token::Text(_))) => self.operand()?,
                ("null", _) => Operand::Null,
                (truth @ ("true" | "false"), _) => Operand::Text(truth.into()),
                (keyword, _) if KEYWORDS.contains(&keyword) => return Err(error),
                _ => Operand::Column(word),
            },
            _ => return Err(error),
        })
    }
}
