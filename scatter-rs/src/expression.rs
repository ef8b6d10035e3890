//! Formulas of `t`. A Python parser reads them, so precedence and literals are exactly Python's.

use std::f64::consts::{E, PI, TAU};
use std::str::FromStr;

use anyhow::{Error, Result, anyhow, bail, ensure};
use rustpython_parser::Parse;
use rustpython_parser::ast::{Constant, Expr, ExprCall, Operator, UnaryOp};

/// Bounds the depth of the tree, which is walked by recursion.
const LONGEST: usize = 4000;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const CONSTANTS: &[(&str, f64)] = &[("pi", PI), ("e", E), ("tau", TAU)];

/// Each function under NumPy's name, then under the `math` module's where that differs.
const UNARY: &[(&[&str], Unary)] = &[
    (&["sin"], f64::sin),
    (&["cos"], f64::cos),
    (&["tan"], f64::tan),
    (&["arcsin", "asin"], f64::asin),
    (&["arccos", "acos"], f64::acos),
    (&["arctan", "atan"], f64::atan),
    (&["sinh"], f64::sinh),
    (&["cosh"], f64::cosh),
    (&["tanh"], f64::tanh),
    (&["exp"], f64::exp),
    (&["log"], f64::ln),
    (&["log2"], f64::log2),
    (&["log10"], f64::log10),
    (&["sqrt"], f64::sqrt),
    (&["cbrt"], f64::cbrt),
    (&["abs", "fabs"], f64::abs),
    (&["floor"], f64::floor),
    (&["ceil"], f64::ceil),
    (&["sign"], |x| if x == 0.0 { 0.0 } else { x.signum() }),
];

const BINARY: &[(&[&str], Binary)] = &[
    (&["arctan2", "atan2"], f64::atan2),
    (&["hypot"], f64::hypot),
    (&["power", "pow"], f64::powf),
    // Unlike `f64::min` and `f64::max`, these pass a NaN on, so that it is reported.
    (
        &["minimum", "min"],
        |a, b| if a < b || a.is_nan() { a } else { b },
    ),
    (
        &["maximum", "max"],
        |a, b| if a > b || a.is_nan() { a } else { b },
    ),
];

/// A real function of `t`.
#[derive(Clone, Debug)]
pub enum Expression {
    Parameter,
    Number(f64),
    Unary(Unary, Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
}

impl Expression {
    pub fn at(&self, t: f64) -> f64 {
        match self {
            Self::Parameter => t,
            Self::Number(number) => *number,
            Self::Unary(function, operand) => function(operand.at(t)),
            Self::Binary(function, operands) => function(operands[0].at(t), operands[1].at(t)),
        }
    }
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(source: &str) -> Result<Self> {
        ensure!(source.len() <= LONGEST, "longer than {LONGEST} characters");
        let syntax = Expr::parse(source.trim(), "").map_err(|error| {
            anyhow!(
                "{}; write a Python expression of t, such as 2*cos(2*pi*t)",
                error.error
            )
        })?;
        translate(&syntax)
    }
}

fn translate(syntax: &Expr) -> Result<Expression> {
    if let Some(name) = name(syntax) {
        return variable(name);
    }
    match syntax {
        Expr::Constant(constant) => match &constant.value {
            Constant::Float(number) => Ok(Expression::Number(*number)),
            Constant::Int(number) => Ok(Expression::Number(number.to_string().parse()?)),
            _ => bail!("only real numbers can be used as values"),
        },
        Expr::UnaryOp(sign) if sign.op == UnaryOp::UAdd => translate(&sign.operand),
        Expr::UnaryOp(sign) if sign.op == UnaryOp::USub => unary(|x| -x, &sign.operand),
        Expr::BinOp(pair) => binary(operator(pair.op)?, &pair.left, &pair.right),
        Expr::Call(syntax) => call(syntax),
        _ => bail!("only numbers, t, arithmetic and function calls can be used"),
    }
}

/// The name that `syntax` stands for, without a `numpy.`, `np.` or `math.` in front.
fn name(syntax: &Expr) -> Option<&str> {
    match syntax {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(member) => {
            matches!(name(&member.value)?, "numpy" | "np" | "math").then_some(member.attr.as_str())
        }
        _ => None,
    }
}

fn variable(name: &str) -> Result<Expression> {
    match CONSTANTS.iter().find(|(known, _)| *known == name) {
        Some(&(_, value)) => Ok(Expression::Number(value)),
        None if name == "t" => Ok(Expression::Parameter),
        None => bail!("unknown name '{name}'; the variable is t, and the constants are pi, e, tau"),
    }
}

fn operator(operator: Operator) -> Result<Binary> {
    Ok(match operator {
        Operator::Add => |a, b| a + b,
        Operator::Sub => |a, b| a - b,
        Operator::Mult => |a, b| a * b,
        Operator::Div => |a, b| a / b,
        Operator::Pow => f64::powf,
        Operator::Mod => modulo,
        Operator::FloorDiv => |a, b| ((a - modulo(a, b)) / b).round(),
        Operator::BitXor => bail!("^ is not a power in Python; write **"),
        _ => bail!("the only operators are + - * / // % **"),
    })
}

/// Python's remainder takes the sign of the divisor; Rust's takes that of the dividend.
fn modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder * b.signum() < 0.0 {
        remainder + b
    } else {
        remainder
    }
}

fn call(call: &ExprCall) -> Result<Expression> {
    let Some(name) = name(&call.func) else {
        bail!("only a named function can be called; for a product, write *");
    };
    ensure!(
        call.keywords.is_empty(),
        "{name} takes no keyword arguments"
    );
    match (find(UNARY, name), find(BINARY, name), &call.args[..]) {
        (Some(function), _, [operand]) => unary(function, operand),
        (_, Some(function), [left, right]) => binary(function, left, right),
        (Some(_), _, _) => bail!("{name} takes one argument"),
        (_, Some(_), _) => bail!("{name} takes two arguments"),
        (None, None, _) => {
            let known = UNARY.iter().map(|entry| entry.0[0]);
            let known: Vec<_> = known.chain(BINARY.iter().map(|entry| entry.0[0])).collect();
            bail!("unknown function '{name}'; use one of {}", known.join(", "))
        }
    }
}

fn find<F: Copy>(functions: &[(&[&str], F)], name: &str) -> Option<F> {
    let entry = functions.iter().find(|(names, _)| names.contains(&name))?;
    Some(entry.1)
}

fn unary(function: Unary, operand: &Expr) -> Result<Expression> {
    Ok(Expression::Unary(function, Box::new(translate(operand)?)))
}

fn binary(function: Binary, left: &Expr, right: &Expr) -> Result<Expression> {
    let operands = [translate(left)?, translate(right)?];
    Ok(Expression::Binary(function, Box::new(operands)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_pythons() {
        for (source, expected) in [
            ("-t**2", -9.0),
            ("(-t)**2", 9.0),
            ("2**-t", 0.125),
            ("2**t**2", 512.0),
            ("-2**-t*4", -0.5),
            ("1/2*t", 1.5),
            ("10 - t - 2", 5.0),
            ("-t % 2", 1.0),
            ("t % -2", -1.0),
            ("-t // 2", -2.0),
            ("1 // 0.1", 9.0),
            (" +t * 1. + .5 + 1_0 + 1e1\r\n", 23.5),
            ("log(e**t)", 3.0),
            ("numpy.cos(math.pi) + np.sign(0)", -1.0),
            ("arctan2(t, -t) / pi", 0.75),
            ("maximum(abs(-t), min(4, 5))", 4.0),
        ] {
            let value = source.parse::<Expression>().unwrap().at(3.0);
            assert!((value - expected).abs() < 1e-14, "{source} gave {value}");
        }
    }

    #[test]
    fn mistakes_are_explained() {
        for (source, expected) in [
            ("t^2", "write **"),
            ("cos(t", "write a Python expression"),
            ("", "write a Python expression"),
            ("x + 1", "unknown name 'x'"),
            (
                "cosine(t)",
                "unknown function 'cosine'; use one of sin, cos",
            ),
            ("2(t + 1)", "for a product, write *"),
            ("sin(t, 1)", "one argument"),
            ("hypot(t)", "two arguments"),
            ("2j", "real numbers"),
            ("t < 1", "only numbers"),
            (&"t+".repeat(LONGEST), "longer than"),
        ] {
            let message = source.parse::<Expression>().unwrap_err().to_string();
            assert!(message.contains(expected), "{source}: {message}");
        }
    }
}
