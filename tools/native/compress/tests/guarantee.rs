//! Any values keep their limit through each codec, and no bytes make a decoder panic.

use postmoore_compress::blocks::{self, Kind};
use postmoore_compress::guard::{Finish, Guard, Patches};
use postmoore_compress::predictive::{self, Level};
use postmoore_compress::quality::Quality;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn guard(quality: Quality) -> Guard {
    Guard { quality, fills: vec![], valid: (f64::NEG_INFINITY, f64::INFINITY), finish: Finish::default() }
}

fn wavy(shape: &[usize]) -> Vec<f32> {
    (0..shape.iter().product()).map(|index: usize| (index as f32 * 0.37).sin() * 100.0).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn block_codecs_keep_the_limit(bits in prop::collection::vec(any::<u32>(), 1..400), shift in 0..12u32, limit in 1e-9..10f64) {
        let values: Vec<f32> = bits.iter().map(|bits| f32::from_bits(bits >> shift << (shift / 2) | 0x3000_0000)).collect();
        for kind in [Kind::Abstol, Kind::Sigbits] {
            let guard = guard(Quality { absolute: Some(limit), ..Quality::default() });
            let ((bytes, patches), mut back) = (blocks::encode(kind, &values, &guard), values.clone());
            blocks::decode(kind, &bytes, &mut back).unwrap();
            Patches::apply(&patches, &mut back).unwrap();
            for (value, back) in values.iter().zip(back) {
                prop_assert!(value.to_bits() == back.to_bits() || (f64::from(*value) - f64::from(back)).abs() <= limit);
            }
        }
    }

    #[test]
    fn the_predictive_decoder_gives_what_the_encoder_saw(shape in prop::collection::vec(1..14usize, 1..5), digits in 0..6i32, is_fast: bool) {
        let level = if is_fast { Level::Fast } else { Level::Strong };
        let (values, limit) = (wavy(&shape), 10f64.powi(1 - digits));
        let (mut seen, mut back) = (values.clone(), values.clone());
        predictive::decode(level, &predictive::encode(level, &values, &shape, limit, &mut seen), &shape, &mut back).unwrap();
        prop_assert_eq!(&seen, &back);
        // Rounding in f32 makes the codec miss a few points, which is what the patches are for.
        let mut patches = Patches::default();
        guard(Quality { absolute: Some(limit), ..Quality::default() }).verify(&values, &mut seen, 0, &mut patches);
        Patches::apply(&patches.into_bytes(), &mut back).unwrap();
        prop_assert!(seen.iter().zip(&back).filter(|(one, other)| one != other).count() <= 2 + values.len() / 20);
        prop_assert!(values.iter().zip(back).all(|(&value, back)| (f64::from(value) - f64::from(back)).abs() <= limit));
    }

    #[test]
    fn damaged_bytes_never_panic(changes in prop::collection::vec((0..300usize, any::<u8>()), 1..6), cut in 0..3000usize) {
        let (shape, guard) = ([9, 11, 7], guard(Quality { absolute: Some(0.01), ..Quality::default() }));
        let (values, mut back) = (wavy(&shape), wavy(&shape));
        let mut streams = [Level::Strong, Level::Fast].map(|level| predictive::encode(level, &values, &shape, 0.01, &mut back)).to_vec();
        for kind in [Kind::Abstol, Kind::Sigbits] {
            streams.push(blocks::encode(kind, &values, &guard).0);
        }
        for mut bytes in streams {
            changes.iter().for_each(|&(at, byte)| {
                let at = at % bytes.len();
                bytes[at] = byte;
            });
            bytes.truncate(cut);
            let _ = predictive::decode(Level::Strong, &bytes, &shape, &mut back);
            let _ = predictive::decode(Level::Fast, &bytes, &shape, &mut back);
            let _ = blocks::decode(Kind::Abstol, &bytes, &mut back);
            let _ = blocks::decode(Kind::Sigbits, &bytes, &mut back);
            let _ = Patches::apply(&bytes, &mut back);
        }
    }
}
