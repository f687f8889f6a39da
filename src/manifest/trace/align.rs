//! Which line of a template wrote each line of its output, as far as the text shows.

/// Pairs of lines that are worth comparing. No template that a person wrote comes near.
const MOST_PAIRS: usize = 4 << 20;

/// What writes whole lines of its own.
const WRITERS: [&str; 6] = ["toYaml", "include", "template", "tpl", "indent", "toJson"];

/// A line of a template.
struct Pattern<'a> {
    indent: usize,
    /// What stands before its first action.
    literal: &'a str,
    has_action: bool,
    writes_lines: bool,
}

impl<'a> Pattern<'a> {
    fn new(line: &'a str) -> Self {
        let (literal, action) = line.split_once("{{").unwrap_or((line, ""));
        let writes_lines = WRITERS.iter().any(|writer| action.contains(writer));
        Self { indent: indent(line), literal: literal.trim(), has_action: !action.is_empty(), writes_lines }
    }

    /// How well it fits a line of output: 0 for not at all.
    fn fit(&self, (indent, text): (usize, &str)) -> u32 {
        let fit = match self.has_action {
            _ if self.literal.is_empty() => return 0,
            false if text == self.literal => 2,
            true if text.starts_with(self.literal) => 1,
            _ => return 0,
        };
        fit + if indent == self.indent { 2 } else { 0 }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// For each line of `output`, the index of a line of `template`. Empty if either is too long to tell.
pub fn align(template: &[&str], output: &[&str]) -> Vec<usize> {
    if template.is_empty() || template.len().saturating_mul(output.len()) > MOST_PAIRS {
        return Vec::new();
    }
    let patterns: Vec<_> = template.iter().map(|line| Pattern::new(line)).collect();
    let output: Vec<_> = output.iter().map(|line| (indent(line), line.trim())).collect();
    let matched = best_matching(&patterns, &output);

    let mut above = 0;
    let mut lines = Vec::with_capacity(output.len());
    for (index, &line) in output.iter().enumerate() {
        if let Some(found) = matched[index] {
            above = found;
            lines.push(found);
            continue;
        }
        // It comes from a later turn of a loop, or from an action between the lines that matched.
        let below = matched[index..].iter().flatten().next().copied().unwrap_or(patterns.len());
        let repeated = (0..below).rev().find(|&at| patterns[at].indent == line.0 && patterns[at].fit(line) > 0);
        let writer = (above..below).find(|&at| patterns[at].writes_lines);
        lines.push(writer.or(repeated).unwrap_or(above));
    }
    lines
}

/// The pairs of lines, in order on both sides, that fit best in sum.
fn best_matching(patterns: &[Pattern<'_>], output: &[(usize, &str)]) -> Vec<Option<usize>> {
    // The best sum for the output from a row on, and the template from a column on.
    let width = patterns.len() + 1;
    let mut best = vec![0; width * (output.len() + 1)];
    for (row, &line) in output.iter().enumerate().rev() {
        for (column, pattern) in patterns.iter().enumerate().rev() {
            let at = row * width + column;
            best[at] = (pattern.fit(line) + best[at + width + 1]).max(best[at + 1]).max(best[at + width]);
        }
    }
    let mut matched = vec![None; output.len()];
    let (mut row, mut column) = (0, 0);
    while row < output.len() && column < patterns.len() {
        let (at, fit) = (row * width + column, patterns[column].fit(output[row]));
        if fit > 0 && best[at] == fit + best[at + width + 1] {
            matched[row] = Some(column);
            (row, column) = (row + 1, column + 1);
        } else if best[at] == best[at + 1] {
            column += 1;
        } else {
            row += 1;
        }
    }
    matched
}

#[cfg(test)]
mod tests {
    use super::align;

    #[test]
    fn finds_literal_lines_actions_branches_and_loops() {
        let template = [
            "volumes:",
            "{{- if .Values.disk }}",
            "- name: disk",
            "  hostPath: {path: /}",
            "{{- end }}",
            "{{- range .Values.keys }}",
            "- name: {{ . }}",
            "  secret: {secretName: a}",
            "{{- end }}",
            "tolerations:",
            "{{- toYaml .Values.tolerations | nindent 0 }}",
            "last: 1",
        ];
        let secret = "  secret: {secretName: a}";
        let output = ["volumes:", "- name: a", secret, "- name: b", secret, "tolerations:", "- key: x", "last: 1"];
        assert_eq!(align(&template, &output), [0, 6, 7, 6, 7, 9, 10, 11]);
    }
}
