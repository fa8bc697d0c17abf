use std::collections::BTreeMap;

extern "C" {
    fn clock() -> i64;
}

fn cpu_seconds() -> f64 {
    unsafe { clock() as f64 / 1e6 }
}

fn distinct(names: &[String]) -> usize {
    let mut seen: Vec<&String> = Vec::new();
    for name in names {
        if !seen.contains(&name) { // planted
            seen.push(name);
        }
    }
    seen.len()
}

fn main() {
    let (mut planted, mut sum) = (0.0, 0);
    for day in 0..150u64 {
        let names: Vec<String> = (0..6000).map(|i| format!("visitor-{:06}", (i * 7919 + day) % 1000)).collect();
        let mut visits = BTreeMap::new();
        for name in names.iter().chain(&names).chain(&names) {
            *visits.entry(name.to_uppercase()).or_insert(0) += 1;
        }
        let start = cpu_seconds();
        sum += distinct(&names) + visits.len();
        planted += cpu_seconds() - start;
    }
    println!("{sum}\n{planted} {}", cpu_seconds());
}
